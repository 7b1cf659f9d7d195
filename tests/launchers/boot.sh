# The first process of a test machine: see machine.py. $1 is a descriptor with a tar of its files.
set -eu
mount -t tmpfs -o mode=755 root /mnt
cd /mnt
tar --extract <&"$1"

mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
# The engines insist on reading a cgroup tree.
mount -t cgroup2 -o ro cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 dev dev
for device in full null random tty urandom zero; do
  touch "dev/$device"
  mount --bind "/dev/$device" "dev/$device"
done
mkdir dev/pts
mkdir --mode=1777 dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx /proc/self/fd dev/
rmdir var/run
ln -s /run var/run

pivot_root . .
umount --lazy .
cd /
mount --make-rshared /
ip link set lo up
python3 -c 'import socket; socket.sethostname("machine")'

echo ready
# While it waits, the shell reaps orphans. The end of its input is the end of every process here.
cat
exit
