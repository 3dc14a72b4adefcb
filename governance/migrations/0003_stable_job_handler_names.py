from django.db import migrations

HANDLER_NAMES = {
    "knowledge.tasks.publish": "publish_document",
    "reviews.webhook.deliver": "deliver_webhook",
    "underwriting.book.imports.actions.confirm_in_background": "confirm_import",
    "underwriting.evaluations.backtests.actions.run_part": "run_backtest_part",
    "underwriting.evaluations.tasks.handlers.evaluate_policies": "evaluate_policies",
    "underwriting.evaluations.tasks.handlers.evaluate_policy": "evaluate_policy",
    "underwriting.evaluations.trials.actions.run_trial": "run_prompt_trial",
}


class Migration(migrations.Migration):
    dependencies = [("governance", "0002_revoke_tokens_of_deactivated_users")]

    operations = [
        migrations.RunSQL(
            [("UPDATE governance_job SET handler = %s WHERE handler = %s", [name, path])],
            [("UPDATE governance_job SET handler = %s WHERE handler = %s", [path, name])],
        )
        for path, name in HANDLER_NAMES.items()
    ]
