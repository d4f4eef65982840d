# qemu runs the arm64 build and the path for old x64 CPUs. zig, which cross-builds, is installed into a venv.
apt_install qemu-user libc6-arm64-cross libstdc++6-arm64-cross
python3 -c 'import ensurepip, venv' 2>/dev/null || apt_install python3-venv
