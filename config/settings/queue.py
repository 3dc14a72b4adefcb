import os

from config.settings.environment import read_number

QUEUE_WORKERS = int(read_number("DESK_QUEUE_WORKERS", min(os.cpu_count() or 1, 3) + 1, minimum=2))
MAX_WAITING_TASKS = int(read_number("DESK_MAX_WAITING_TASKS", 10_000, minimum=1))
KEEP_FINISHED_JOBS_DAYS = read_number("DESK_KEEP_TASKS_DAYS", 7)

Q_CLUSTER = {
    "name": "desk",
    "broker_class": "governance.jobs.worker.JobBroker",
    "workers": QUEUE_WORKERS,
    "timeout": 2 * 3600,
    "retry": 2 * 3600,  # Only validated against `timeout`: leases determine when a job is retried.
    "poll": 0.1,
    "queue_limit": 1,
    "recycle": 100_000,
    "save_limit": -1,
    "scheduler": False,
}

# Jobs store these names, so a name never changes. `on_failure` runs in the transaction that records a job's failure.
JOB_HANDLERS = {
    "confirm_import": {"run": "underwriting.intake.actions.run_import_job"},
    "deliver_webhook": {
        "run": "reviews.webhook.deliver_webhook",
        "on_failure": "reviews.webhook.record_delivery_failure",
    },
    "evaluate_policies": {"run": "underwriting.evaluations.tasks.handlers.evaluate_policies"},
    "evaluate_policy": {"run": "underwriting.evaluations.tasks.handlers.evaluate_policy"},
    "publish_document": {"run": "knowledge.tasks.run_publish_job"},
    "run_backtest_part": {
        "run": "underwriting.backtests.actions.run_part_job",
        "on_failure": "underwriting.backtests.actions.record_part_failure",
    },
    "run_prompt_trial": {"run": "underwriting.prompt_trials.actions.run_trial"},
}
