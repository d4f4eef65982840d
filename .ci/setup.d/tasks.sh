# A FUSE mount that stalls, a loopback resolver, and the Oniguruma example.
apt_install fuse3 libfuse3-dev pkg-config iproute2 util-linux libonig-dev
