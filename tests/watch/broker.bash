# An MQTT broker on 127.0.0.1, whose options for a client go into `broker`.
# shellcheck disable=SC2034
export PATH=$PATH:/usr/sbin

has_settled() { grep -qs ' running$' broker.log || is_gone "$pid"; }

# start_broker IS_OPEN. mosquitto can't choose a free port, so it tries some below those that the kernel hands out.
start_broker() {
  local port
  for port in $(shuf -i 20000-30000 -n 20); do
    printf '%s\n' "listener $port 127.0.0.1" "allow_anonymous $1" >broker.conf
    mosquitto -c broker.conf >broker.log 2>&1 &
    pid=$! broker=(-h 127.0.0.1 -p "$port")
    eventually has_settled && ! is_gone "$pid" && return
  done
  false
}
