"""Dotted paths of the functions that `governance` calls in the layers above it. These are not operator settings."""

# A `governance.dependents.DependentsFinder`.
DEPENDENTS_FINDER = "workbench.dependents.find_all_dependents"
# A `governance.chain.sealing.SealedRecordsHandler`.
SEALED_RECORDS_HANDLER = "config.monitoring.counters.update_counters"
