-- When a schedule's rule was last changed. Its intervals count from then, or else from created_at.
ALTER TABLE bose_schedule ADD COLUMN rule_changed_at DATETIME(6);

-- 1 for a version that only bose run has registered. It never displaces one that was compiled.
ALTER TABLE bose_script ADD COLUMN draft INT NOT NULL DEFAULT 0;

-- The keys of the processes whose turns wait for memory in this dispatcher, as a JSON array.
ALTER TABLE bose_dispatcher ADD COLUMN memory_waits LONGTEXT;

-- Why the last try of a command failed, while it has more to make.
ALTER TABLE bose_command ADD COLUMN last_error TEXT;

-- When an application inserted the row. A due_at before that does not overtake the rows that came earlier.
ALTER TABLE bose_event ADD COLUMN inserted_at DATETIME(6);
ALTER TABLE bose_event ALTER COLUMN inserted_at SET DEFAULT (UTC_TIMESTAMP(6));

-- 1 while an operator has paused the process. Its triggers are then held in the state H, and so are its commands.
ALTER TABLE bose_process ADD COLUMN paused INT NOT NULL DEFAULT 0;

-- The version that the process was on when the trigger failed. The lines in cause and dump are those of that version.
ALTER TABLE bose_event ADD COLUMN failed_version INT;
UPDATE bose_event SET failed_version = (SELECT version FROM bose_process p WHERE p.process_key = bose_event.process_key) WHERE ACTIVATE_FG = 'E';

-- A command's place in a call queue. Once it is due, it waits there in the state W, or in the state J if it is a job for a worker.
ALTER TABLE bose_command ADD COLUMN queue VARCHAR(191);
ALTER TABLE bose_command ADD COLUMN queue_key VARCHAR(191) NOT NULL DEFAULT '';
ALTER TABLE bose_command ADD COLUMN priority INT NOT NULL DEFAULT 0;
CREATE INDEX bose_command_queue ON bose_command (state, queue, priority, queue_key, due_at, process_key, wait_id);

-- A job's last try, as JSON: its lease, its deadline, and what its worker has said.
ALTER TABLE bose_command ADD COLUMN job_try TEXT;

-- The call queues that were set (is_set) or used. A limit of 0 is none, and rate_per is in microseconds. A Retry-After sets opens_at.
-- ledger is JSON: when the recent tries began, and whose turn it is. revision counts the row's changes.
CREATE TABLE bose_call_queue (
  name        VARCHAR(191) NOT NULL,
  revision    BIGINT NOT NULL DEFAULT 0,
  is_set      INT NOT NULL DEFAULT 0,
  paused      INT NOT NULL DEFAULT 0,
  concurrency INT NOT NULL DEFAULT 0,
  per_key     INT NOT NULL DEFAULT 0,
  rate        INT NOT NULL DEFAULT 0,
  rate_per    BIGINT NOT NULL DEFAULT 0,
  opens_at    DATETIME(6),
  ledger      LONGTEXT,
  PRIMARY KEY (name)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */;

-- The patterns of the scripts that a token is limited to, each between two line ends, and when it expires. NULL is no limit.
ALTER TABLE bose_token ADD COLUMN scripts TEXT;
ALTER TABLE bose_token ADD COLUMN expires_at DATETIME(6);

-- People. account is a hash of who they are to the OpenID provider, and claimed_roles are those of their last sign-in.
-- The deputy acts for them from away_from until away_until, either of which may be NULL.
CREATE TABLE IF NOT EXISTS bose_user (
  name          VARCHAR(191) NOT NULL,
  mail          TEXT,
  language      TEXT,
  account       VARCHAR(191),
  claimed_roles TEXT,
  deputy        VARCHAR(191),
  away_from     DATETIME(6),
  away_until    DATETIME(6),
  created_at    DATETIME(6) NOT NULL,
  signed_in_at  DATETIME(6),
  PRIMARY KEY (name),
  UNIQUE KEY bose_user_account (account),
  KEY bose_user_deputy (deputy)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */;

-- Groups of people, each of whom has the role for the scripts.
CREATE TABLE IF NOT EXISTS bose_group (
  name       VARCHAR(191) NOT NULL,
  role       TEXT NOT NULL,
  scripts    TEXT,
  mail       TEXT,
  language   TEXT,
  created_at DATETIME(6) NOT NULL,
  PRIMARY KEY (name)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */;

-- Who is in which group. claimed is 1 where the provider said so at the last sign-in; such a group need not be in bose_group.
CREATE TABLE IF NOT EXISTS bose_member (
  user_name  VARCHAR(191) NOT NULL,
  group_name VARCHAR(191) NOT NULL,
  claimed    INT NOT NULL,
  PRIMARY KEY (user_name, group_name, claimed)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */;

-- Sign-ins through the provider. Only the hash of a browser's secret is stored.
CREATE TABLE IF NOT EXISTS bose_session (
  hash       VARCHAR(191) NOT NULL,
  user_name  VARCHAR(191) NOT NULL,
  expires_at DATETIME(6) NOT NULL,
  PRIMARY KEY (hash),
  KEY bose_session_user (user_name)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */;

-- The group whose members may claim or answer a task, those who may not answer it, and those who had it before.
ALTER TABLE bose_task ADD COLUMN group_name VARCHAR(191) NOT NULL DEFAULT '';
ALTER TABLE bose_task ADD COLUMN not_by LONGTEXT;
ALTER TABLE bose_task ADD COLUMN former LONGTEXT;

-- An inbox is in the order of due_at, which is until_at or else the last time there is, and then of priority.
ALTER TABLE bose_task ADD COLUMN priority INT NOT NULL DEFAULT 0;
ALTER TABLE bose_task ADD COLUMN due_at DATETIME(6) NOT NULL DEFAULT '9999-12-31 23:59:59.999999';
UPDATE bose_task SET due_at = until_at WHERE until_at IS NOT NULL;
CREATE INDEX bose_task_due ON bose_task (state, due_at, priority DESC);
CREATE INDEX bose_task_inbox_due ON bose_task (state, assignee, group_name, due_at, priority DESC);

-- Whose deputy answered the task.
ALTER TABLE bose_task ADD COLUMN answered_for VARCHAR(191);
CREATE INDEX bose_task_answered_by ON bose_task (answered_by, closed_at);
CREATE INDEX bose_task_answered_for ON bose_task (answered_for, closed_at);

-- The id of the process whose flow_start_process started this one.
ALTER TABLE bose_process ADD COLUMN parent_id VARCHAR(191);

-- The processes that each has started. tied is 1 while a cancel of the parent is to cancel the child too.
CREATE TABLE IF NOT EXISTS bose_child (
  process_key BIGINT NOT NULL,
  child_id    VARCHAR(191) NOT NULL,
  tied        INT NOT NULL,
  started_at  DATETIME(6) NOT NULL,
  PRIMARY KEY (process_key, child_id)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */;

-- Webhooks. secret is the name of a secret, never its value.
CREATE TABLE IF NOT EXISTS bose_webhook (
  name       VARCHAR(191) NOT NULL,
  scheme     VARCHAR(191) NOT NULL,
  secret     LONGTEXT NOT NULL,
  script     VARCHAR(191) NOT NULL,
  message    VARCHAR(191) NOT NULL,
  id_path    LONGTEXT NOT NULL,
  created_at DATETIME(6) NOT NULL,
  PRIMARY KEY (name)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */;

-- The deliveries that webhooks have taken, by which a repeat is known.
CREATE TABLE IF NOT EXISTS bose_delivery (
  delivery_id VARCHAR(191) NOT NULL,
  webhook     VARCHAR(191) NOT NULL,
  received_at DATETIME(6) NOT NULL,
  PRIMARY KEY (delivery_id),
  KEY bose_delivery_age (webhook, received_at)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */;

-- The deliveries that no process took. subject is the id of the process that each named, or ''.
CREATE TABLE IF NOT EXISTS bose_kept_delivery (
  delivery_id VARCHAR(191) NOT NULL,
  webhook     VARCHAR(191) NOT NULL,
  subject     VARCHAR(191) NOT NULL,
  sender_id   VARCHAR(191) NOT NULL,
  received_at DATETIME(6) NOT NULL,
  cause       LONGTEXT NOT NULL,
  body        LONGBLOB,
  PRIMARY KEY (delivery_id),
  KEY bose_kept_delivery_age (received_at, delivery_id)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */;

-- A row names another process by its id, since only that tells on which shard the process lives.
ALTER TABLE bose_watch ADD COLUMN target_id VARCHAR(191);
UPDATE bose_watch SET target_id = (SELECT process_id FROM bose_process p WHERE p.process_key = bose_watch.target_key);
CREATE INDEX bose_watch_target_id ON bose_watch (target_id);
DROP INDEX bose_watch_target ON bose_watch;
ALTER TABLE bose_watch DROP COLUMN target_key;
ALTER TABLE bose_schedule ADD COLUMN last_process_id VARCHAR(191);
UPDATE bose_schedule SET last_process_id = (SELECT process_id FROM bose_process p WHERE p.process_key = bose_schedule.last_process_key);
ALTER TABLE bose_schedule DROP COLUMN last_process_key;

-- The parts of a large snapshot. The process's row then has only a checksum of part 0 in snapshot.
CREATE TABLE bose_part (
  process_key BIGINT NOT NULL,
  part        BIGINT NOT NULL,
  records     LONGBLOB NOT NULL,
  PRIMARY KEY (process_key, part)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */;

-- These find a few among the many triggers of one process: by their wait, or else by their name, and those that have failed by their subprocess.
CREATE INDEX bose_event_wait ON bose_event (process_key, wait_id, name);
CREATE INDEX bose_event_failed ON bose_event (process_key, subprocess_id(191));

-- What a process is found by. kind: T a tag, D its start's data, M a further term of that data, S the schedule that started it.
-- value is NULL where it is the same as term.
CREATE TABLE IF NOT EXISTS bose_fact (
  process_key BIGINT NOT NULL,
  kind        VARCHAR(1) NOT NULL,
  name        VARCHAR(191) NOT NULL,
  term        VARCHAR(191),
  value       LONGTEXT,
  PRIMARY KEY (process_key, kind, name),
  KEY bose_fact_term (term, process_key)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */;

-- Each line at which a subprocess waits, as FILE:LINE@VERSION, between two line ends. FILE is empty for the script's own.
ALTER TABLE bose_process ADD COLUMN waits_at LONGTEXT;

-- Until then no poll claims the process, since an operator's edit needs a gap between its turns.
ALTER TABLE bose_process ADD COLUMN gap_until DATETIME(6);

-- Incidents with one cause at one line have the same group.
ALTER TABLE bose_event ADD COLUMN cause_group VARCHAR(16);

-- This serves the list of the processes that are paused.
CREATE INDEX bose_process_paused ON bose_process (paused);

-- The audit log. saw and sent are JSON. It refers to no other row, and bose purge leaves it.
CREATE TABLE IF NOT EXISTS bose_audit (
  audit_key    BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  acted_at     DATETIME(6) NOT NULL,
  action       TEXT NOT NULL,
  actor        TEXT,
  on_behalf_of TEXT,
  entered_by   TEXT,
  script       VARCHAR(191),
  subject      VARCHAR(191) NOT NULL,
  saw          LONGTEXT,
  sent         LONGTEXT,
  KEY bose_audit_subject (subject)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */;

-- When the task's people are next owed a mail.
ALTER TABLE bose_task ADD COLUMN tell_at DATETIME(6);
CREATE INDEX bose_task_tell ON bose_task (state, tell_at);

-- When the schedule last skipped a time.
ALTER TABLE bose_schedule ADD COLUMN skipped_at DATETIME(6);

-- Alerts. rule and state are JSON: what each looks for, and what it has seen. told counts its messages, and revision changes with the row.
CREATE TABLE IF NOT EXISTS bose_alert (
  name       VARCHAR(191) NOT NULL,
  revision   VARCHAR(191) NOT NULL,
  told       BIGINT NOT NULL,
  created_at DATETIME(6) NOT NULL,
  rule       LONGTEXT NOT NULL,
  state      LONGTEXT NOT NULL,
  PRIMARY KEY (name)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */ /*M!100202 COLLATE utf8mb4_nopad_bin */;
