# The addon tests rebuild libpq, and build the example with CMake and with node-gyp.
apt_install libpq-dev cmake make python3
