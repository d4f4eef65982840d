# A FUSE mount that stalls, a loopback resolver, the Oniguruma example, and the arm64 check.
apt_install fuse3 libfuse3-dev pkg-config iproute2 util-linux libonig-dev
apt_install qemu-user libc6-arm64-cross libstdc++6-arm64-cross
