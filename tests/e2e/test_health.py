"""Health checks."""

import signal

import grpc

from harness import endless, failure, run, run_server


def test_health_distinguishes_a_serving_draining_hung_and_stopped_server(server):
    done = server.cli("health")
    assert (done.returncode, done.stdout) == (0, "Serving.\n")

    def health_error(*flags):
        done = server.cli("health", *flags)
        assert done.returncode == 3
        return done.stderr

    server.process.send_signal(signal.SIGSTOP)
    try:
        assert "no answer in 0.3 s" in health_error("--timeout", "0.3")
    finally:
        server.process.send_signal(signal.SIGCONT)
    stream = server.call(endless())
    next(stream)
    server.process.terminate()
    server.wait_for_log("^draining")
    assert "draining" in health_error()
    stream.cancel()
    server.process.wait()
    assert "refused" in health_error("--retry-seconds", "0")


def test_the_health_port_answers_nothing_else(start_server):
    server = start_server("--health-listen", "127.0.0.1:0")
    address = server.log("^serving health checks$")[0]["address"]
    assert run("health", "--server", address).returncode == 0
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        code, message = failure(lambda: server.rpc("ListJobs", channel=channel))
    assert (code, message) == (grpc.StatusCode.UNAUTHENTICATED, "this port answers only health checks")
    taken = run_server("--health-listen", address)
    assert taken.returncode == 1
    assert address in taken.stderr
