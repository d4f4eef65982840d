# The tests start their own Redis servers, on free loopback ports, since they kill and restart them.
apt_install redis-server chromium openssl
# promtool, for the alert rules.
apt_install prometheus
