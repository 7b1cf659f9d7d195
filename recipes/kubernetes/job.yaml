# The pod of one run or session. It is in a Job so that the cluster removes it even if the host is killed.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: script-
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 0
  # The most that a session can last.
  activeDeadlineSeconds: 14400
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: python
          image: python:3.13-slim
          # Waits two minutes for `launch` to open the lease, and ends when that is closed.
          command:
            - python3
            - -c
            - |
              import os, signal, sys
              signal.signal(signal.SIGTERM, lambda *_: sys.exit())
              signal.signal(signal.SIGALRM, lambda *_: sys.exit())
              signal.alarm(120)
              os.mkfifo("/tmp/lease")
              with open("/tmp/lease") as lease:
                  signal.alarm(0)
                  lease.read()
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: 1, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 512Mi}
