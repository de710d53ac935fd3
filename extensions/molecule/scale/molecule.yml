---
scenario:
  test_sequence: [destroy, create, prepare, converge, idempotence, verify, destroy]
