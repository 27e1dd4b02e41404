version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # Calls share Job and BakeResponse, so that one piece of a client's code serves them all.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use:
    - FILE
