"""Sets a test machine up as docs/recipes.md says.

A recipe departs from the page only because the machine has no cgroups, and a comment says where.
"""

import cluster
from machine import REPOSITORY, wait_until
from manual import IMAGE, LOCAL_IMAGE, block, gvisor_words, replaced

PODMAN_SETTINGS = """
containers.cgroups = "{cgroups}"
engine.cgroup_manager = "cgroupfs"
engine.events_logger = "none"
"""
DOCKER_OPTIONS = [
    # This is what lets the daemon do without cgroups.
    "--rootless",
    "--config-file=/etc/docker/daemon.json",
    "--host=unix:///run/docker.sock",
    "--group=agent",
    "--data-root=/var/lib/docker",
    "--exec-root=/run/docker",
    "--pidfile=/run/docker.pid",
    "--bridge=none",
    "--iptables=false",
]


class Recipe:
    def __init__(self, machine):
        self.machine = machine

    def set_up(self):
        """Gives the text of the host's config file."""
        raise NotImplementedError

    def holdings(self):
        """The names of what the far side holds for runs, besides processes."""
        raise NotImplementedError


class Podman(Recipe):
    """Without root. It accepts the limits that need cgroups, and doesn't apply them."""

    engine = "podman"
    user = "agent"
    cgroups = "disabled"

    def set_up(self):
        settings = PODMAN_SETTINGS.format(cgroups=self.cgroups)
        self.machine.write("/etc/containers/containers.conf", settings)
        for path in ["/etc/subuid", "/etc/subgid"]:
            self.machine.write(path, f"{self.user}:100000:65536\n")
        self.machine.run("podman", "import", "/image.tar", LOCAL_IMAGE, user=self.user)
        return block("toml file=podman.toml")

    def holdings(self):
        return self.machine.run("podman", "ps", "--all", "--quiet", user=self.user).split()


class PodmanWithGvisor(Podman):
    # Podman can't tell runsc to do without cgroups. The page's flag for use without root does.
    cgroups = "no-conmon"

    def set_up(self):
        words = replaced(gvisor_words("podman run"), " run", " --runtime-flag=ignore-cgroups run")
        return replaced(super().set_up(), "podman run", words)


class Docker(Recipe):
    engine = "docker"

    def set_up(self):
        self.machine.write("/etc/docker/daemon.json", "{}")
        self.machine.run("runsc", "install", "--", "--network=none", "--ignore-cgroups")
        self.machine.start_service("dockerd", *DOCKER_OPTIONS)
        wait_until(lambda: self.machine.succeeds("docker", "version"))
        self.machine.run("docker", "import", "/image.tar", IMAGE)
        # Without cgroups, Docker refuses this limit, and drops the others with a warning.
        return replaced(block("toml file=docker.toml"), " --cpus=1", "")

    def holdings(self):
        return self.machine.run("docker", "ps", "--all", "--quiet").split()


class DockerWithGvisor(Docker):
    def set_up(self):
        return replaced(super().set_up(), "docker run", gvisor_words("docker run"))


class Ssh(Recipe):
    def set_up(self):
        machine = self.machine
        machine.append("/etc/hosts", "127.0.0.1 scripts.example.com\n")
        machine.write("/etc/ssh/sshd_config", block("text file=/etc/ssh/sshd_config"))
        machine.write(".ssh/config", block("text file=~/.ssh/config"), user="agent")
        machine.shell("ssh-keygen -t ed25519 -N '' -f .ssh/protoagent-scripts", user="agent")
        machine.shell("""
            echo sshd:x:100:100::/run/sshd:/bin/false >>/etc/passwd
            mkdir -p /run/sshd /home/scripts
            ssh-keygen -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
            cp /home/agent/.ssh/protoagent-scripts.pub /etc/ssh/scripts.keys
            echo scripts.example.com $(cat /etc/ssh/ssh_host_ed25519_key.pub) \\
                >/home/agent/.ssh/known_hosts
        """)
        machine.start_service("/usr/sbin/sshd", "-D", "-e", "-o", "ListenAddress=127.0.0.1")
        wait_until(lambda: machine.run("ss", "--no-header", "--listening", "--tcp"))
        return block("toml file=ssh.toml")

    def holdings(self):
        return self.machine.run("ls", "/tmp").split()


class PodmanOverSsh(Podman):
    user = "scripts"

    def set_up(self):
        Ssh(self.machine).set_up()
        # Podman keeps its images in the account's home.
        self.machine.run("chown", "scripts", "/home/scripts")
        super().set_up()
        return block("toml file=ssh-podman.toml")


class Kubernetes(Recipe):
    """The host has only the role in cluster.yaml. Limits and the network policy aren't applied."""

    def set_up(self):
        machine = self.machine
        cluster.start(machine)
        for path in (REPOSITORY / "recipes/kubernetes").iterdir():
            mode = f"{path.stat().st_mode & 0o777:o}"
            content = path.read_text().replace(IMAGE, LOCAL_IMAGE)
            machine.write(f"kubernetes/{path.name}", content, mode, user="agent")
        machine.shell("cd /home/agent\n" + block("sh file=administrator.sh"))
        token = machine.shell("kubectl create token host --namespace protoagent").strip()
        machine.write(".kube/config", cluster.kubeconfig(token), user="agent")

        # Controllers must fill these in before the namespace takes a Job and its pod.
        wait_until(lambda: self.kubectl("get", "quota", "--output=jsonpath={..status.used}"))
        wait_until(lambda: self.kubectl("get", "serviceaccounts", "--output=name"))
        return block("toml file=kubernetes.toml")

    def holdings(self):
        objects = self.kubectl("get", "jobs,pods", "--output=name").split()
        return objects + self.machine.shell("ls /var/lib/kubelet/pods").split()

    def kubectl(self, *words):
        """As the administrator."""
        return self.machine.run("kubectl", "--namespace=protoagent-scripts", *words)
