-- Vitess runs the migrations of MySQL, and then these. Each must be safe to run again.

-- The era of this shard's keys, and since when BOSE has used the shard.
CREATE TABLE IF NOT EXISTS bose_shard (
  shard      VARCHAR(64) NOT NULL,
  era        BIGINT NOT NULL,
  adopted_at DATETIME(6) NOT NULL,
  PRIMARY KEY (shard)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin;

-- This shard's copies of two tables of the main shard.
CREATE TABLE IF NOT EXISTS bose_script_copy LIKE bose_script;
CREATE TABLE IF NOT EXISTS bose_meta_copy LIKE bose_meta;

-- 1 for a dispatcher that takes its share of the shards.
ALTER TABLE bose_dispatcher ADD COLUMN shares INT NOT NULL DEFAULT 0;

-- Keys do not tell which of two shards' rows is the older, so lists go by these.
CREATE INDEX bose_process_age ON bose_process (status, created_at);
CREATE INDEX bose_task_age ON bose_task (state, created_at);

-- Work that is on its way from the home of sender to the home of target.
CREATE TABLE IF NOT EXISTS bose_letter (
  letter_key BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  sender     VARCHAR(191) NOT NULL,
  target     VARCHAR(191) NOT NULL,
  kind       VARCHAR(32) NOT NULL,
  sent_at    DATETIME(6) NOT NULL,
  body       LONGBLOB NOT NULL,
  KEY bose_letter_pair (sender, target)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin;

-- The letters that have been applied here. A row stays for as long as its letter does.
CREATE TABLE IF NOT EXISTS bose_arrival (
  letter_key BIGINT NOT NULL,
  sender     VARCHAR(191) NOT NULL,
  target     VARCHAR(191) NOT NULL,
  PRIMARY KEY (letter_key)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin;

-- What a process has asked of a lock's home. state: A asked, W waiting, H held as grant_key.
CREATE TABLE IF NOT EXISTS bose_lock_request (
  request_key   BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  state         VARCHAR(1) NOT NULL,
  lock_id       VARCHAR(191) NOT NULL,
  slots         INT NOT NULL,
  process_key   BIGINT NOT NULL,
  process_id    VARCHAR(191) NOT NULL,
  subprocess_id VARCHAR(191) NOT NULL,
  event_id      BIGINT NOT NULL,
  grant_key     BIGINT NOT NULL DEFAULT 0,
  KEY bose_lock_request_process (process_key, state),
  KEY bose_lock_request_event (event_id),
  KEY bose_lock_request_grant (grant_key)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin;

-- The same requests at their lock's home, which decides who holds it.
CREATE TABLE IF NOT EXISTS bose_lock_ticket (
  request_key BIGINT NOT NULL,
  lock_id     VARCHAR(191) NOT NULL,
  held        INT NOT NULL,
  slots       INT NOT NULL,
  asker       VARCHAR(191) NOT NULL,
  parked_at   DATETIME(6) NOT NULL,
  due_at      DATETIME(6) NOT NULL,
  PRIMARY KEY (request_key),
  KEY bose_lock_ticket_queue (lock_id, held, parked_at, due_at)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin;

-- The rows of bose_watch again, with the process whose end they wait for.
CREATE TABLE IF NOT EXISTS bose_watcher (
  watcher_key BIGINT NOT NULL,
  wait_id     BIGINT NOT NULL,
  watcher_id  VARCHAR(191) NOT NULL,
  target_id   VARCHAR(191) NOT NULL,
  PRIMARY KEY (watcher_key, wait_id),
  KEY bose_watcher_target (target_id)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin;

-- The home of each start's key. It names the process that last tried to start with it.
CREATE TABLE IF NOT EXISTS bose_key_home (
  trigger_key VARCHAR(191) NOT NULL,
  script      VARCHAR(191) NOT NULL,
  owner_id    VARCHAR(191) NOT NULL,
  owner_key   BIGINT NOT NULL,
  revision    VARCHAR(32) NOT NULL,
  PRIMARY KEY (trigger_key, script)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin;

-- The home of each task's id. It names the processes that have used the id.
CREATE TABLE IF NOT EXISTS bose_task_home (
  task_id   VARCHAR(191) NOT NULL,
  owner_key BIGINT NOT NULL,
  owner_id  VARCHAR(191) NOT NULL,
  PRIMARY KEY (task_id, owner_key)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin;
