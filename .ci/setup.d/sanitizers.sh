# patchelf makes a copy of Node that loads the sanitizers' runtimes, which come with g++.
apt_install patchelf
