services:
  tumble:
    build: ..
    ports:
      # The server has no authentication, so only this machine may reach it.
      - 127.0.0.1:50051:50051
    # Longer than the server's --drain-seconds, so that accepted bakes can finish.
    stop_grace_period: 30s
