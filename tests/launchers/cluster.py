"""A Kubernetes cluster of one node, on a test machine."""

import json

from machine import PARTS, wait_until
from manual import LOCAL_IMAGE

PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubectl"]
ADMIN = "/root/.kube/config"
KEY = "/root/cluster.key"
CERTIFICATE = "/etc/cluster.crt"
# Every pod has a container that only holds its namespaces.
PAUSE_IMAGE = "localhost/pause:1"

CONTAINERD = f"""
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni.bin_dir = "/usr/lib/cni"
cni.conf_dir = "/root/cni"
"""
# Pods get an address, but nothing here enforces a NetworkPolicy.
NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}],
}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "featureGates": {"KubeletInUserNamespace": True},
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "localStorageCapacityIsolation": False,
    "makeIPTablesUtilChains": False,
    "evictionHard": {"memory.available": "1Mi"},
    "authentication": {"x509": {"clientCAFile": CERTIFICATE}},
}


def kubeconfig(token):
    cluster = {"server": "https://127.0.0.1:6443", "certificate-authority": CERTIFICATE}
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
    )


def start(machine):
    for program in PROGRAMS:
        machine.install(PARTS / "kubernetes/bin" / program)
    # A node needs an address that isn't loopback's.
    machine.shell("ip address add 198.51.100.1/32 dev lo")
    start_api_server(machine)
    start_containerd(machine)
    wait_until(lambda: machine.succeeds("kubectl", "get", "--raw", "/readyz"), 120)

    for program in ["kube-controller-manager", "kube-scheduler"]:
        options = [f"--kubeconfig={ADMIN}", "--leader-elect=false", "--secure-port=0"]
        machine.start_service(program, *options)
    machine.write("/root/kubelet.json", json.dumps(KUBELET))
    machine.start_service(
        "kubelet", f"--kubeconfig={ADMIN}", "--config=/root/kubelet.json", "--node-ip=198.51.100.1"
    )

    def node_takes_pods():
        nodes = json.loads(machine.run("kubectl", "get", "nodes", "--output=json"))["items"]
        return nodes and not nodes[0]["spec"].get("taints")

    wait_until(node_takes_pods, 120)


def start_api_server(machine):
    # One key signs for the API server, for its calls to the kubelet, and for service accounts.
    machine.shell(
        f"openssl req -x509 -newkey rsa:2048 -noenc -keyout {KEY} -out {CERTIFICATE}"
        " -subj /O=system:masters/CN=cluster -addext subjectAltName=IP:127.0.0.1"
    )
    machine.write("/root/tokens.csv", "admin-token,admin,admin,system:masters\n")
    machine.write(ADMIN, kubeconfig("admin-token"))
    machine.start_service("etcd", "--data-dir=/var/lib/etcd")
    machine.start_service(
        "kube-apiserver",
        "--etcd-servers=http://127.0.0.1:2379",
        "--bind-address=127.0.0.1",
        "--advertise-address=198.51.100.1",
        "--service-cluster-ip-range=203.0.113.0/24",
        "--authorization-mode=RBAC",
        "--token-auth-file=/root/tokens.csv",
        f"--tls-cert-file={CERTIFICATE}",
        f"--tls-private-key-file={KEY}",
        f"--kubelet-client-certificate={CERTIFICATE}",
        f"--kubelet-client-key={KEY}",
        "--service-account-issuer=test",
        f"--service-account-key-file={KEY}",
        f"--service-account-signing-key-file={KEY}",
    )


def start_containerd(machine):
    machine.write("/etc/containerd/config.toml", CONTAINERD)
    machine.write("/root/cni/pods.conflist", json.dumps(NETWORK))
    machine.start_service("containerd")
    wait_until(lambda: machine.succeeds("ctr", "version"))

    # containerd takes whole images, not root folders, so Podman makes one.
    podman = "podman --cgroup-manager=cgroupfs --events-backend=none"
    name = LOCAL_IMAGE
    machine.shell(f"""
        {podman} import -c 'ENV PATH=/usr/bin' -c 'CMD ["sleep", "infinity"]' /image.tar {name}
        {podman} save {name} | ctr --namespace k8s.io images import -
        ctr --namespace k8s.io images tag {name} {PAUSE_IMAGE}
    """)
