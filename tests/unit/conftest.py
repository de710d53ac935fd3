from ansible_collections.nodefit.autoscaler.plugins.module_utils._runtime import tune

# As in the product's own processes. Python's default search for cycles took a twentieth of these tests' time.
tune()
