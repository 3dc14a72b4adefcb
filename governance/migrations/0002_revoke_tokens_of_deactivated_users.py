from django.db import migrations

# A user who is active again is recognized by the audit row of the deactivation or reactivation.
REVOKE_TOKENS = """
    WITH revoked AS (
        UPDATE governance_apitoken token SET revoked_at = now() FROM governance_user owner
        WHERE owner.id = token.user_id AND token.revoked_at IS NULL AND (NOT owner.is_active OR EXISTS (
            SELECT FROM governance_auditevent event
            WHERE event.target_type = 'governance.user' AND event.target_id = owner.id::text
                AND event.action = 'user.changed' AND event.created_at > token.created_at
                AND 'false' IN (event.detail #>> '{before,is_active}', event.detail #>> '{after,is_active}')))
        RETURNING token.id, token.prefix, owner.username
    )
    INSERT INTO governance_auditevent (actor, action, target_type, target_id, target, detail, trace_id)
    SELECT 'system', 'token.revoked', 'governance.apitoken', id, prefix || '…', jsonb_build_object('user', username), ''
    FROM revoked ORDER BY id
"""


class Migration(migrations.Migration):
    dependencies = [("governance", "0001_initial")]

    operations = [migrations.RunSQL([REVOKE_TOKENS], migrations.RunSQL.noop)]
