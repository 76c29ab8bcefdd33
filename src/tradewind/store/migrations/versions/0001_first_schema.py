"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "announcement",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("announcement_pk")),
    )
    op.create_table(
        "app_user",
        sa.Column("username", NAME, nullable=False),
        sa.Column("password_hash", sa.Text()),
        sa.Column("identity", NAME),
        sa.Column("roles", sa.Text(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("first_name", sa.Text(), nullable=False),
        sa.Column("last_name", sa.Text(), nullable=False),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("username", name=op.f("app_user_pk")),
        sa.UniqueConstraint("identity", name=op.f("app_user_identity_uq")),
    )
    op.create_table(
        "asset",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("uri", NAME, nullable=False),
        sa.Column("group", sa.Text(), nullable=False),
        sa.Column("extra", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("updated_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("asset_pk")),
        sa.UniqueConstraint("name", "uri", name=op.f("asset_name_uri_uq")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("asset_uri_ix"), "asset", ["uri"])
    op.create_table(
        "asset_alias",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("asset_alias_pk")),
        sa.UniqueConstraint("name", name=op.f("asset_alias_name_uq")),
    )
    op.create_table(
        "assignment",
        sa.Column("dag_run_id", ID, nullable=False),
        sa.Column("serial", sa.Integer(), nullable=False),
        sa.Column("launch", sa.Integer(), nullable=False),
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("task_id", NAME, nullable=False),
        sa.Column("executor", sa.Text(), nullable=False),
        sa.Column("pool", NAME, nullable=False),
        sa.Column("pool_slots", sa.Integer(), nullable=False),
        sa.Column("is_backfill", sa.Boolean(), nullable=False),
        sa.Column("digest", NAME, nullable=False),
        sa.Column("errand", sa.Text(), nullable=False),
        sa.Column("log", sa.Text(), nullable=False),
        sa.Column("worker_id", ID),
        sa.Column("claim_number", ID),
        sa.Column("stop", sa.Text()),
        sa.Column("verdict", sa.Text()),
        sa.Column("write_number", sa.Integer(), nullable=False),
        sa.Column("write_reply", sa.Text()),
        sa.PrimaryKeyConstraint("dag_run_id", "serial", name=op.f("assignment_pk")),
        sa.UniqueConstraint("digest", name=op.f("assignment_digest_uq")),
    )
    op.create_index(
        op.f("assignment_worker_id_ix"),
        "assignment",
        ["worker_id"],
        sqlite_where=sa.text("worker_id IS NOT NULL"),
        postgresql_where=sa.text("worker_id IS NOT NULL"),
    )
    op.create_table(
        "audit_event",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("dag_id", NAME),
        sa.Column("run_id", NAME),
        sa.Column("task_id", NAME),
        sa.Column("map_index", sa.Integer()),
        sa.Column("extra", sa.Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("audit_event_pk")),
    )
    op.create_index(op.f("audit_event_at_ix"), "audit_event", ["at"])
    op.create_index(op.f("audit_event_dag_id_id_ix"), "audit_event", ["dag_id", "id"])
    op.create_table(
        "code",
        sa.Column("digest", NAME, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("stored_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("code_pk")),
    )
    op.create_table(
        "component",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("hostname", sa.Text(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.Column("seen_at", MOMENT, nullable=False),
        sa.Column("lease_seconds", sa.Double(), nullable=False),
        sa.Column("ended_at", MOMENT),
        sa.Column("is_shared", sa.Boolean(), nullable=False),
        sa.Column("wants", sa.Text()),
        sa.Column("key_sample", sa.Text()),
        sa.Column("queues", sa.Text()),
        sa.Column("digest", sa.Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("component_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "component_live_ix",
        "component",
        ["kind"],
        sqlite_where=sa.text("ended_at IS NULL"),
        postgresql_where=sa.text("ended_at IS NULL"),
    )
    op.create_table(
        "connection",
        sa.Column("conn_id", NAME, nullable=False),
        sa.Column("conn_type", NAME),
        sa.Column("description", sa.Text()),
        sa.Column("host", NAME),
        sa.Column("port", sa.Integer()),
        sa.Column("schema", sa.Text()),
        sa.Column("login", sa.Text()),
        sa.Column("password", sa.Text()),
        sa.Column("extra", sa.Text()),
        sa.PrimaryKeyConstraint("conn_id", name=op.f("connection_pk")),
    )
    op.create_table(
        "connection_test",
        sa.Column("token", NAME, nullable=False),
        sa.Column("username", NAME, nullable=False),
        sa.Column("connection_id", NAME, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("result_message", sa.Text()),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("token", name=op.f("connection_test_pk")),
    )
    op.create_table(
        "dag",
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("is_paused", sa.Boolean(), nullable=False),
        sa.Column("is_draining", sa.Boolean(), server_default="0", nullable=False),
        sa.Column("is_stale", sa.Boolean(), nullable=False),
        sa.Column("has_import_errors", sa.Boolean(), nullable=False),
        sa.Column("file", NAME, nullable=False),
        sa.Column("fileloc", sa.Text(), nullable=False),
        sa.Column("version_id", ID),
        sa.Column("last_parsed_time", MOMENT, nullable=False),
        sa.Column("last_parse_duration", sa.Double()),
        sa.Column("display_name", NAME, nullable=False),
        sa.Column("description", sa.Text()),
        sa.Column("owners", sa.Text(), nullable=False),
        sa.Column("timetable_summary", sa.Text()),
        sa.Column("timetable_description", sa.Text()),
        sa.Column("timetable_type", sa.Text()),
        sa.Column("max_active_runs", sa.Integer(), nullable=False),
        sa.Column("max_active_tasks", sa.Integer(), nullable=False),
        sa.Column("max_consecutive_failed_dag_runs", sa.Integer(), nullable=False),
        sa.Column("has_task_concurrency_limits", sa.Boolean(), nullable=False),
        sa.Column("has_asset_schedule", sa.Boolean(), nullable=False),
        sa.Column("access_control", sa.Text()),
        sa.Column("last_slot", sa.Text()),
        sa.Column("next_run_after", MOMENT),
        sa.Column("next_interval_start", MOMENT),
        sa.Column("next_interval_end", MOMENT),
        sa.Column("warning", sa.Text()),
        sa.Column("cutover", sa.Text()),
        sa.PrimaryKeyConstraint("dag_id", name=op.f("dag_pk")),
    )
    op.create_index(op.f("dag_file_ix"), "dag", ["file"])
    op.create_index(
        "dag_restricted_ix",
        "dag",
        ["dag_id"],
        sqlite_where=sa.text("access_control IS NOT NULL"),
        postgresql_where=sa.text("access_control IS NOT NULL"),
    )
    op.create_table(
        "deleted_dag",
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("access_control", sa.Text()),
        sa.PrimaryKeyConstraint("dag_id", name=op.f("deleted_dag_pk")),
    )
    op.create_table(
        "import_error",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("file", NAME, nullable=False),
        sa.Column("stack_trace", sa.Text(), nullable=False),
        sa.Column("may_restrict", sa.Boolean(), nullable=False),
        sa.Column("timestamp", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("import_error_pk")),
        sa.UniqueConstraint("file", name=op.f("import_error_file_uq")),
    )
    op.create_table(
        "installation",
        sa.Column("key", NAME, nullable=False),
        sa.Column("value", sa.Text()),
        sa.Column("updated_at", MOMENT),
        sa.PrimaryKeyConstraint("key", name=op.f("installation_pk")),
    )
    op.create_table(
        "instance_summary",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("summary_id", ID, nullable=False),
        sa.Column("count", ID, nullable=False),
        sa.Column("dag_id", NAME),
        sa.Column("state", sa.Text()),
        sa.Column("pool", NAME),
        sa.Column("queue", sa.Text()),
        sa.Column("operator", sa.Text()),
        sa.Column("try_number", sa.Integer()),
        sa.Column("min_dag_run_id", ID),
        sa.Column("max_dag_run_id", ID),
        sa.Column("min_map_index", sa.Integer()),
        sa.Column("max_map_index", sa.Integer()),
        sa.Column("min_start_date", MOMENT),
        sa.Column("max_start_date", MOMENT),
        sa.Column("min_end_date", MOMENT),
        sa.Column("max_end_date", MOMENT),
        sa.Column("min_updated_at", MOMENT),
        sa.Column("max_updated_at", MOMENT),
        sa.Column("min_duration", sa.Double()),
        sa.Column("max_duration", sa.Double()),
        sa.Column("min_run_after", MOMENT),
        sa.Column("max_run_after", MOMENT),
        sa.Column("min_logical_date", MOMENT),
        sa.Column("max_logical_date", MOMENT),
        sa.PrimaryKeyConstraint("id", name=op.f("instance_summary_pk")),
    )
    op.create_index(op.f("instance_summary_dag_id_summary_id_ix"), "instance_summary", ["dag_id", "summary_id"])
    op.create_index(op.f("instance_summary_summary_id_ix"), "instance_summary", ["summary_id"])
    op.create_table(
        "lease",
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("scheduler_id", ID, nullable=False),
        sa.PrimaryKeyConstraint("dag_id", name=op.f("lease_pk")),
    )
    op.create_table(
        "login_attempt",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("account", NAME, nullable=False),
        sa.Column("origin", NAME, nullable=False),
        sa.Column("succeeded", sa.Boolean(), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("login_attempt_pk")),
    )
    op.create_index(op.f("login_attempt_account_ix"), "login_attempt", ["account"])
    op.create_index(op.f("login_attempt_origin_ix"), "login_attempt", ["origin"])
    op.create_table(
        "notice",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("recipient", ID, nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("notice_pk")),
    )
    op.create_table(
        "outdated_summary",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("summary_id", ID, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("outdated_summary_pk")),
    )
    op.create_table(
        "report",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("news", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("report_pk")),
    )
    op.create_table(
        "revoked_token",
        sa.Column("jti", NAME, nullable=False),
        sa.Column("expires_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("jti", name=op.f("revoked_token_pk")),
    )
    op.create_table(
        "slot_pool",
        sa.Column("name", NAME, nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("description", sa.Text()),
        sa.Column("include_deferred", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("slot_pool_pk")),
    )
    op.create_table(
        "variable",
        sa.Column("key", NAME, nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("description", sa.Text()),
        sa.PrimaryKeyConstraint("key", name=op.f("variable_pk")),
    )
    op.create_table(
        "api_key",
        sa.Column("key_id", NAME, nullable=False),
        sa.Column("username", NAME, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("expires_at", MOMENT),
        sa.Column("last_used_at", MOMENT),
        sa.ForeignKeyConstraint(
            ["username"], ["app_user.username"], name=op.f("api_key_username_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("key_id", name=op.f("api_key_pk")),
    )
    op.create_table(
        "asset_event",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("asset_id", ID, nullable=False),
        sa.Column("timestamp", MOMENT, nullable=False),
        sa.Column("extra", sa.Text(), nullable=False),
        sa.Column("source_dag_id", NAME),
        sa.Column("source_run_id", NAME),
        sa.Column("source_task_id", NAME),
        sa.Column("source_map_index", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["asset_id"], ["asset.id"], name=op.f("asset_event_asset_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("asset_event_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("asset_event_asset_id_timestamp_ix"), "asset_event", ["asset_id", "timestamp"])
    op.create_index(op.f("asset_event_source_dag_id_timestamp_ix"), "asset_event", ["source_dag_id", "timestamp"])
    op.create_index(op.f("asset_event_timestamp_ix"), "asset_event", ["timestamp"])
    op.create_table(
        "asset_store",
        sa.Column("asset_id", ID, nullable=False),
        sa.Column("key", NAME, nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("updated_at", MOMENT, nullable=False),
        sa.Column("writer", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["asset_id"], ["asset.id"], name=op.f("asset_store_asset_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("asset_id", "key", name=op.f("asset_store_pk")),
    )
    op.create_table(
        "asset_use",
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("task_id", NAME, nullable=False),
        sa.Column("role", NAME, nullable=False),
        sa.Column("by", NAME, nullable=False),
        sa.Column("value", NAME, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("asset_use_dag_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("dag_id", "task_id", "role", "by", "value", name=op.f("asset_use_pk")),
    )
    op.create_index(op.f("asset_use_by_value_ix"), "asset_use", ["by", "value"])
    op.create_table(
        "backfill",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("from_date", MOMENT, nullable=False),
        sa.Column("to_date", MOMENT, nullable=False),
        sa.Column("conf", sa.Text()),
        sa.Column("reprocess_behavior", sa.Text(), nullable=False),
        sa.Column("max_active_runs", sa.Integer(), nullable=False),
        sa.Column("run_backwards", sa.Boolean(), nullable=False),
        sa.Column("is_paused", sa.Boolean(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("updated_at", MOMENT, nullable=False),
        sa.Column("completed_at", MOMENT),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("backfill_dag_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("backfill_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "backfill_active_uq",
        "backfill",
        ["dag_id"],
        unique=True,
        sqlite_where=sa.text("completed_at IS NULL"),
        postgresql_where=sa.text("completed_at IS NULL"),
    )
    op.create_index(op.f("backfill_dag_id_ix"), "backfill", ["dag_id"])
    op.create_table(
        "dag_favorite",
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("username", NAME, nullable=False),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("dag_favorite_dag_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("dag_id", "username", name=op.f("dag_favorite_pk")),
    )
    op.create_table(
        "dag_run",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("run_id", NAME, nullable=False),
        sa.Column("run_type", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("logical_date", MOMENT),
        sa.Column("data_interval_start", MOMENT),
        sa.Column("data_interval_end", MOMENT),
        sa.Column("run_after", MOMENT, nullable=False),
        sa.Column("queued_at", MOMENT),
        sa.Column("start_date", MOMENT),
        sa.Column("end_date", MOMENT),
        sa.Column("conf", sa.Text(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.Column("triggered_by", sa.Text(), nullable=False),
        sa.Column("triggering_user_name", sa.Text()),
        sa.Column("clear_number", sa.Integer(), nullable=False),
        sa.Column("backfill_id", ID),
        sa.Column("version_id", ID, nullable=False),
        sa.Column("snapshot", sa.Text()),
        sa.Column("ending", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("updated_at", MOMENT, nullable=False),
        sa.Column("summary_id", ID, server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("dag_run_dag_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("dag_run_pk")),
        sa.UniqueConstraint("dag_id", "logical_date", name=op.f("dag_run_dag_id_logical_date_uq")),
        sa.UniqueConstraint("dag_id", "run_id", name=op.f("dag_run_dag_id_run_id_uq")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("dag_run_backfill_id_ix"), "dag_run", ["backfill_id"])
    op.create_index(op.f("dag_run_dag_id_run_after_ix"), "dag_run", ["dag_id", "run_after"])
    op.create_index(op.f("dag_run_end_date_ix"), "dag_run", ["end_date"])
    op.create_index(op.f("dag_run_logical_date_ix"), "dag_run", ["logical_date"])
    op.create_index(op.f("dag_run_run_after_ix"), "dag_run", ["run_after"])
    op.create_index(op.f("dag_run_start_date_ix"), "dag_run", ["start_date"])
    op.create_index(op.f("dag_run_state_dag_id_ix"), "dag_run", ["state", "dag_id"])
    op.create_index(op.f("dag_run_summary_id_dag_id_ix"), "dag_run", ["summary_id", "dag_id"])
    op.create_table(
        "dag_tag",
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("dag_tag_dag_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("dag_id", "name", name=op.f("dag_tag_pk")),
    )
    op.create_index(op.f("dag_tag_name_ix"), "dag_tag", ["name"])
    op.create_table(
        "dag_version",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("version_number", sa.Integer(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("inputs", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.Column("outline", sa.Text()),
        sa.Column("source", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("dag_version_dag_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("dag_version_pk")),
        sa.UniqueConstraint("dag_id", "version_number", name=op.f("dag_version_dag_id_version_number_uq")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "day_summary",
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("tasks", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("day_summary_dag_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("dag_id", "day", name=op.f("day_summary_pk")),
    )
    op.create_table(
        "asset_delivery",
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("event_id", ID, nullable=False),
        sa.Column("dag_run_id", ID),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("asset_delivery_dag_id_fk"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["dag_run_id"], ["dag_run.id"], name=op.f("asset_delivery_dag_run_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["event_id"], ["asset_event.id"], name=op.f("asset_delivery_event_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dag_id", "event_id", name=op.f("asset_delivery_pk")),
    )
    op.create_index(op.f("asset_delivery_dag_run_id_dag_id_ix"), "asset_delivery", ["dag_run_id", "dag_id"])
    op.create_index(op.f("asset_delivery_event_id_ix"), "asset_delivery", ["event_id"])
    op.create_table(
        "asset_event_alias",
        sa.Column("event_id", ID, nullable=False),
        sa.Column("alias", NAME, nullable=False),
        sa.ForeignKeyConstraint(
            ["event_id"], ["asset_event.id"], name=op.f("asset_event_alias_event_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("event_id", "alias", name=op.f("asset_event_alias_pk")),
    )
    op.create_index(op.f("asset_event_alias_alias_ix"), "asset_event_alias", ["alias"])
    op.create_table(
        "backfill_slot",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("backfill_id", ID, nullable=False),
        sa.Column("sort_ordinal", sa.Integer(), nullable=False),
        sa.Column("logical_date", MOMENT, nullable=False),
        sa.Column("dag_run_id", ID),
        sa.Column("exception_reason", sa.Text()),
        sa.ForeignKeyConstraint(
            ["backfill_id"], ["backfill.id"], name=op.f("backfill_slot_backfill_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("backfill_slot_pk")),
        sa.UniqueConstraint("backfill_id", "sort_ordinal", name=op.f("backfill_slot_backfill_id_sort_ordinal_uq")),
    )
    op.create_table(
        "callback",
        sa.Column("dag_run_id", ID, nullable=False),
        sa.Column("key", NAME, nullable=False),
        sa.Column("due_at", MOMENT, nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dag_run_id"], ["dag_run.id"], name=op.f("callback_dag_run_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dag_run_id", "key", name=op.f("callback_pk")),
    )
    op.create_table(
        "early_alert",
        sa.Column("dag_run_id", ID, nullable=False),
        sa.Column("key", NAME, nullable=False),
        sa.Column("due_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(
            ["dag_run_id"], ["dag_run.id"], name=op.f("early_alert_dag_run_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dag_run_id", "key", "due_at", name=op.f("early_alert_pk")),
    )
    op.create_table(
        "hold",
        sa.Column("id", ID, autoincrement=True, nullable=False),
        sa.Column("kind", NAME, nullable=False),
        sa.Column("dag_id", NAME),
        sa.Column("tag", NAME),
        sa.Column("task_id", NAME),
        sa.Column("run_id", NAME),
        sa.Column("dag_run_id", ID),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("placed_by", NAME, nullable=False),
        sa.Column("placed_at", MOMENT, nullable=False),
        sa.Column("starts_at", MOMENT),
        sa.Column("expires_at", MOMENT),
        sa.ForeignKeyConstraint(["dag_id"], ["dag.dag_id"], name=op.f("hold_dag_id_fk"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["dag_run_id"], ["dag_run.id"], name=op.f("hold_dag_run_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("hold_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("hold_dag_run_id_ix"), "hold", ["dag_run_id"])
    op.create_table(
        "log_chunk",
        sa.Column("dag_run_id", ID, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("writer", NAME, nullable=False),
        sa.Column("start", ID, nullable=False),
        sa.Column("stop", ID, nullable=False),
        sa.Column("received_at", MOMENT, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dag_run_id"], ["dag_run.id"], name=op.f("log_chunk_dag_run_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dag_run_id", "name", "writer", "start", name=op.f("log_chunk_pk")),
    )
    op.create_table(
        "log_object",
        sa.Column("dag_run_id", ID, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("start", ID, nullable=False),
        sa.Column("stop", ID, nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("file_size", ID, nullable=False),
        sa.Column("file_head", sa.LargeBinary()),
        sa.ForeignKeyConstraint(
            ["dag_run_id"], ["dag_run.id"], name=op.f("log_object_dag_run_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dag_run_id", "name", "start", name=op.f("log_object_pk")),
    )
    op.create_table(
        "task_instance",
        sa.Column("dag_run_id", ID, nullable=False),
        sa.Column("serial", sa.Integer(), nullable=False),
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("run_id", NAME, nullable=False),
        sa.Column("task_id", NAME, nullable=False),
        sa.Column("map_index", sa.Integer(), nullable=False),
        sa.Column("try_number", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text()),
        sa.Column("max_tries", sa.Integer(), nullable=False),
        sa.Column("operator", sa.Text(), nullable=False),
        sa.Column("pool", NAME, nullable=False),
        sa.Column("pool_slots", sa.Integer(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("priority_weight", ID),
        sa.Column("scheduled_dttm", MOMENT),
        sa.Column("queued_dttm", MOMENT),
        sa.Column("start_date", MOMENT),
        sa.Column("end_date", MOMENT),
        sa.Column("duration", sa.Double()),
        sa.Column("hostname", sa.Text()),
        sa.Column("pid", sa.Integer()),
        sa.Column("reason", sa.Text()),
        sa.Column("rendered_fields", sa.Text()),
        sa.Column("rendered_map_index", sa.Text()),
        sa.Column("version_id", ID, nullable=False),
        sa.Column("launch", sa.Integer(), nullable=False),
        sa.Column("interruptions", sa.Integer(), nullable=False),
        sa.Column("reschedules", sa.Integer(), nullable=False),
        sa.Column("wake_at", MOMENT),
        sa.Column("suspension", sa.Text()),
        sa.Column("result_length", sa.Integer()),
        sa.Column("skips", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.Column("updated_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(
            ["dag_run_id"], ["dag_run.id"], name=op.f("task_instance_dag_run_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("dag_run_id", "serial", name=op.f("task_instance_pk")),
        sa.UniqueConstraint(
            "task_id", "dag_run_id", "map_index", name=op.f("task_instance_task_id_dag_run_id_map_index_uq")
        ),
    )
    op.create_index(op.f("task_instance_dag_id_task_id_ix"), "task_instance", ["dag_id", "task_id"])
    op.create_table(
        "xcom",
        sa.Column("dag_run_id", ID, nullable=False),
        sa.Column("task_id", NAME, nullable=False),
        sa.Column("map_index", sa.Integer(), nullable=False),
        sa.Column("key", NAME, nullable=False),
        sa.Column("dag_id", NAME, nullable=False),
        sa.Column("run_id", NAME, nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("timestamp", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["dag_run_id"], ["dag_run.id"], name=op.f("xcom_dag_run_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("dag_run_id", "task_id", "map_index", "key", name=op.f("xcom_pk")),
    )
    op.create_index(
        op.f("xcom_dag_id_task_id_run_id_map_index_key_ix"), "xcom", ["dag_id", "task_id", "run_id", "map_index", "key"]
    )
    op.create_table(
        "attempt",
        sa.Column("dag_run_id", ID, nullable=False),
        sa.Column("serial", sa.Integer(), nullable=False),
        sa.Column("try_number", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text()),
        sa.Column("max_tries", sa.Integer(), nullable=False),
        sa.Column("operator", sa.Text(), nullable=False),
        sa.Column("pool", NAME, nullable=False),
        sa.Column("pool_slots", sa.Integer(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("priority_weight", ID),
        sa.Column("scheduled_dttm", MOMENT),
        sa.Column("queued_dttm", MOMENT),
        sa.Column("start_date", MOMENT),
        sa.Column("end_date", MOMENT),
        sa.Column("duration", sa.Double()),
        sa.Column("hostname", sa.Text()),
        sa.Column("pid", sa.Integer()),
        sa.Column("reason", sa.Text()),
        sa.Column("rendered_fields", sa.Text()),
        sa.Column("rendered_map_index", sa.Text()),
        sa.Column("version_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["dag_run_id", "serial"],
            ["task_instance.dag_run_id", "task_instance.serial"],
            name=op.f("attempt_dag_run_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("dag_run_id", "serial", "try_number", name=op.f("attempt_pk")),
    )
    op.create_table(
        "question",
        sa.Column("dag_run_id", ID, nullable=False),
        sa.Column("serial", sa.Integer(), nullable=False),
        sa.Column("asked", sa.Text(), nullable=False),
        sa.Column("asked_at", MOMENT, nullable=False),
        sa.Column("answer", sa.Text()),
        sa.Column("answered_at", MOMENT),
        sa.Column("answered_by", sa.Text()),
        sa.ForeignKeyConstraint(
            ["dag_run_id", "serial"],
            ["task_instance.dag_run_id", "task_instance.serial"],
            name=op.f("question_dag_run_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("dag_run_id", "serial", name=op.f("question_pk")),
    )
    op.create_table(
        "task_store",
        sa.Column("dag_run_id", ID, nullable=False),
        sa.Column("serial", sa.Integer(), nullable=False),
        sa.Column("key", NAME, nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("updated_at", MOMENT),
        sa.Column("expires_at", MOMENT),
        sa.ForeignKeyConstraint(
            ["dag_run_id", "serial"],
            ["task_instance.dag_run_id", "task_instance.serial"],
            name=op.f("task_store_dag_run_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("dag_run_id", "serial", "key", name=op.f("task_store_pk")),
    )
    op.create_table(
        "task_usage",
        sa.Column("dag_run_id", ID, nullable=False),
        sa.Column("serial", sa.Integer(), nullable=False),
        sa.Column("try_number", sa.Integer(), nullable=False),
        sa.Column("rows", ID),
        sa.Column("bytes", ID),
        sa.Column("cost", sa.Double()),
        sa.ForeignKeyConstraint(
            ["dag_run_id", "serial"],
            ["task_instance.dag_run_id", "task_instance.serial"],
            name=op.f("task_usage_dag_run_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("dag_run_id", "serial", "try_number", name=op.f("task_usage_pk")),
    )
