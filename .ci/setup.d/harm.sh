# The tests start their own database servers, on free loopback ports. MariaDB's core package sets up no service.
apt_install postgresql mariadb-server-core redis-server openssl
