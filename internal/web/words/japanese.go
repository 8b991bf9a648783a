package words

// japaneseWords are for values, which stay as they are in English.
var japaneseWords = map[string]string{
	// Statuses of processes, subprocesses and schedules, and the list's tabs.
	"all": "すべて", "live": "進行中", "pending": "開始待ち", "running": "実行中", "sleeping": "待機中", "error": "エラー", "done": "完了",
	"cancelled": "キャンセル済み", "frozen": "凍結中", "exit": "終了", "joined": "合流済み", "killed": "強制終了",
	"active": "有効", "open": "稼働中", "paused": "一時停止", "finished": "終了",
	// Outcomes of upgrades.
	"possible": "可能", "upgraded": "完了", "queued": "受付済み", "unchanged": "変更なし", "refused": "拒否",
	// Roles.
	"admin": "管理者", "operator": "運用担当者", "viewer": "閲覧者", "assignee": "担当者", "worker": "ワーカー", "client": "クライアント",
	// Kinds and states of triggers.
	"start": "開始", "continue": "続行", "request": "リクエスト", "message": "メッセージ", "answer": "回答", "cancel": "キャンセル",
	"upgrade": "アップグレード", "timer": "タイマー", "resume": "再開", "lock": "ロック", "result": "結果",
	"new": "受付済み", "ready": "実行待ち", "parked": "ロック待ち", "kept": "保管中", "held": "保留中", "failed": "失敗",
	// Kinds of log entries.
	"output": "出力", "note": "記録", "action": "処理", "passage": "通過点", "decision": "分岐", "condition": "条件",
	"fork_block": "並行の開始", "join_block": "並行の終了", "fork": "フォーク", "end": "終了", "kill": "強制終了", "join": "合流",
	"wait": "待機", "wake": "再開", "call": "呼び出し", "write": "出力", "send": "送信",
}

var JapanesePhrases = map[string]string{
	// Waits.
	"being cancelled, after the wait %s": "キャンセル中（%s）",

	"for a continue": "続行待ち", "for the commit": "コミット待ち", "for its time": "時刻待ち", "for a dispatcher": "ディスパッチャー待ち",
	"for the answer of %s": "%s の応答待ち", "for a job in %s": "キュー %s のジョブ待ち",
	"for %s of %s items": "残り %s 件（全 %s 件）の終了待ち",
	"for the lock %s":    "ロック %s 待ち", "for the process %s": "プロセス %s の終了待ち",
	"for the task %s": "タスク %s の回答待ち", "for the message %s": "メッセージ %s 待ち", "for the end of %s": "%s の終了待ち", "for %s": "%s の終了待ち",
	"until %s": "%s まで待機", "%s until %s": "%s（%s まで）", "%s and %s more": "%s ほか %s 件", "subprocesses that have ended": "サブプロセス",

	"until %s, then for the lock %s":                                                  "%s まで待機し、ロック %s を取得",
	"for the message %s or the end of %s":                                             "メッセージ %s または %s の終了待ち",
	"for the statements of flow_transaction, which are slow or wait for a locked row": "flow_transaction の SQL 待ち: 時間がかかっているか、ロックされた行を待っています",
	"for memory: other turns hold all of [dispatcher] memory_budget":                  "メモリ待ち: ほかのターンが [dispatcher] memory_budget を使い切っています",

	// Call queues.
	"Queues": "キュー", "Call queue": "呼び出しキュー", "Limits": "制限", "Running": "実行中", "Waiting": "待ち", "Busiest keys": "待ちの多いキー",
	"%d at once": "同時 %d 件", "%d per key": "キーごと %d 件", "oldest %s": "最長 %s", "%d more later": "後で実行 %d 件", "Retry-After until %s": "Retry-After により %s まで",
	"No worker is taking its jobs.": "ジョブを取得するワーカーがいません。", "No call queue is set or in use.": "設定済みまたは使用中の呼び出しキューはありません。",
	"It waits for its queue.": "キューの順番を待っています。", "A try is running.": "実行中です。", "The queue goes on.": "キューを再開しました。",
	"The queue is paused. Tries that have begun go on.": "キューを一時停止しました。実行中のものはそのまま続きます。",

	// The frame, and signing in.
	"Skip to the content": "本文へ移動", "Menu": "メニュー", "Sign in": "サインイン", "Sign out": "サインアウト", "Token": "トークン",
	"Overview": "概要", "Processes": "プロセス", "Inbox": "受信箱", "Scripts": "スクリプト", "Locks": "ロック", "Schedules": "スケジュール",

	"No token yet? An administrator makes one with":                         "トークンは、管理者が次のコマンドで発行します。",
	"You are no longer signed in, so nothing was changed.":                  "サインインが切れていたため、何も変更していません。",
	"That token has expired. Ask for a new one.":                            "このトークンは有効期限が切れています。新しいトークンを発行してもらってください。",
	"A process of another script":                                           "別のスクリプトのプロセス",
	"That token is unknown, or has been removed.":                           "このトークンは登録されていないか、削除されています。",
	"That token is for programs that use the API. Ask for one of your own.": "これは API を使うプログラム用のトークンです。ご自身のトークンを発行してもらってください。",
	"The server does not answer, so this page may be out of date.":          "サーバーが応答しません。表示が最新でない可能性があります。",

	// Refusals.
	"That did not work": "実行できませんでした", "Not found": "見つかりません", "Not allowed": "許可されていません",
	"There is no such page.": "このページは存在しません。", "Go to the first page": "トップページへ",

	"This request came from another site, so nothing was changed.":                      "別のサイトからのリクエストのため、何も変更していません。",
	"The role %s may not do this. Sign in with another token.":                          "ロール %s にはこの操作の権限がありません。別のトークンでサインインしてください。",
	"The server could not do this. Its log has the cause.":                              "サーバーで処理できませんでした。原因はサーバーのログにあります。",
	"In the address, %s must be a whole number.":                                        "アドレスの %s には整数を指定してください。",
	"The form is larger than the limit of %s bytes. Go back and shorten it.":            "入力が上限の %s バイトを超えています。戻って短くしてください。",
	"The form took too long to arrive. Go back and send it again.":                      "送信に時間がかかりすぎました。戻ってもう一度送信してください。",
	"The form cannot be read. Go back and send it again.":                               "入力を読み取れません。戻ってもう一度送信してください。",
	"The store did not confirm this. Look whether it took effect before you try again.": "データベースから確認が取れませんでした。やり直す前に、反映されたかどうかを確かめてください。",

	"The process is on that version already.":                   "このプロセスはすでにそのバージョンです。",
	`Write JSON, such as {"quantity": 3}, or leave this empty.`: `{"quantity": 3} のような JSON を入力するか、空欄にしてください。`,

	// Notices.
	"Queued to run again.":                "再実行を受け付けました。",
	"The failed triggers were discarded.": "失敗したトリガーを破棄しました。",
	"The cancel is queued.":               "キャンセルを受け付けました。",
	"The process was cancelled.":          "プロセスをキャンセルしました。",
	"The continue is queued.":             "続行を受け付けました。",
	"The message was sent.":               "メッセージを送信しました。",
	"The start is queued.":                "開始を受け付けました。",
	"The lock was freed.":                 "ロックを解放しました。",
	"The schedule is paused.":             "スケジュールを一時停止しました。",
	"The schedule goes on from now.":      "スケジュールを再開しました。",
	"Your answer was recorded.":           "回答を記録しました。",
	"The task was reassigned.":            "担当者を変更しました。",

	// The overview.
	"Incidents": "インシデント", "See all": "すべて見る", "Nothing needs attention": "対応が必要なものはありません",
	"In progress": "進行中", "%s not started yet": "うち開始待ち %s 件", "Done": "完了", "%s cancelled": "キャンセル %s 件",
	"Triggers due": "実行待ちのトリガー", "%s due later": "予約済み %s 件", "Lag": "遅延", "of the oldest due trigger": "最も古いトリガーの待ち時間",
	"Waiting for locks": "ロック待ち", "triggers in line": "順番待ちのトリガー", "Commands running": "実行中のコマンド", "%s to launch": "起動待ち %s 件",
	"%.0f s": "%.0f 秒", "%.0f min": "%.0f 分", "%.0f h": "%.0f 時間", "%.0f days": "%.0f 日",
	"Newest processes": "最新のプロセス", "Dispatchers": "ディスパッチャー", "Host": "ホスト",

	"No process has been started yet.":               "プロセスはまだありません。",
	"Triggers that failed without an incident":       "インシデントにならずに失敗したトリガー",
	"No dispatcher is running, so no process moves.": "ディスパッチャーが動いていないため、プロセスは進みません。",

	// Lists.
	"Process": "プロセス", "Status": "状態", "Script": "スクリプト", "Where it stands": "現在の状況", "Started": "開始日時", "Updated": "更新日時",
	"Cause": "原因", "Trigger": "トリガー", "Failed": "失敗日時", "Content": "内容", "Due": "予定日時", "None": "なし",
	"Part of an id": "ID の一部", "Search": "検索", "Every script": "すべてのスクリプト", "No process matches.": "該当するプロセスはありません。",
	"Back to the newest": "最新に戻る", "Older": "さらに古いもの", "Next page": "次のページ",
	"%s more": "ほか %s 件", "since %s": "%s から", "Retry all": "すべて再実行",

	// Retrying many.
	"Retry these %s": "この %s 件を再実行",
	"These processes run their failed triggers again. One that fails from now on does not.": "次のプロセスで、失敗したトリガーを再実行します。これ以降に失敗したものは含まれません。",
	"The incidents have changed since they were counted. This is the new count.":            "件数を表示した後にインシデントが変わりました。最新の件数を表示しています。",

	// Pausing, and repairing many.
	"Pause all": "すべて一時停止", "Resume all": "すべて再開", "Cancel all": "すべてキャンセル", "Upgrade all": "すべてアップグレード", "Part of a cause": "原因の一部",
	"Pause these %s": "この %s 件を一時停止", "Resume these %s": "この %s 件を再開", "Cancel these %s": "この %s 件をキャンセル",

	"The process is paused.":                            "プロセスを一時停止しました。",
	"The process goes on.":                              "プロセスを再開しました。",
	"The processes are paused.":                         "該当するプロセスを一時停止しました。",
	"The processes go on.":                              "該当するプロセスを再開しました。",
	"The triggers that were held apply in their order.": "保留されていたトリガーを、元の順序で適用します。",

	"The processes are cancelled, or will be once their handlers have run.": "該当するプロセスのキャンセルを受け付けました。後始末が済むと終了します。",
	"More processes match than were counted. This is the new count.":        "件数を表示した後に該当するプロセスが増えました。最新の件数を表示しています。",

	"Triggers and new tries are held until a resume. Locks stay held, and repairs and cancels still apply.": "再開するまで、トリガーと新しい試行を保留します。ロックは保持したままで、修復とキャンセルは引き続き行えます。",

	// Upgrading.
	"Upgrade": "アップグレード", "Version": "バージョン", "What would happen": "実行した場合の結果", "What was done": "実行結果", "Check again": "もう一度確認",
	"Waits at": "待機位置", "New values": "新しい値", "Will not run": "実行されない文", "Warning": "警告", "%s retried": "%s 件を再実行しました",
	"Upgrade these %s": "この %s 件をアップグレード", "Nothing has changed yet.": "まだ何も変更していません。",

	"Check first, or give choices":   "先に確認する、または扱いを指定する",
	"Then retry the failed triggers": "続けて、失敗したトリガーを再実行する",
	"v%s, from before the upgrade":   "アップグレード前の v%s",
	"Write the number of a version.": "バージョンの番号を入力してください。",

	"Variables that keep their values (--keep)":             "今の値を保つ変数（--keep）",
	"Variables that get their new initial values (--reset)": "新しい初期値にする変数（--reset）",
	"Values, one NAME=JSON on each line (--value)":          "値（1 行に 1 つの NAME=JSON、--value）",
	"Places, one OLD_LINE=NEW_LINE on each line (--map)":    "位置の対応（1 行に 1 つの 旧行=新行、--map）",
	"Functions that end on their old code (--finish-old)":   "古いコードのまま終える関数（--finish-old）",
	"Every call in progress goes on in the new code.":       "実行中の呼び出しは、すべて新しいコードで続きます。",
	"The process was upgraded. The log shows what changed.": "アップグレードしました。変更の内容はログにあります。",

	"The upgrade waits for a dispatcher. If that refuses it, it will show here.": "アップグレードはディスパッチャー待ちです。拒否された場合は、このページに表示されます。",

	"Every call in progress goes on in the new code. Where a place or a value is in doubt, the process is refused, and a choice here settles it.": "実行中の呼び出しは、すべて新しいコードで続きます。位置や値を決められないプロセスは拒否されるので、ここで扱いを指定してください。",

	// Actions that came too late.
	"The process that you saw is gone. This is another one with the same id.":                "表示していたプロセスはもうありません。これは同じ ID の別のプロセスです。",
	"The incident that you saw is closed, or another has opened. Look again before you act.": "表示していたインシデントは解決済みか、別のインシデントが発生しています。内容を確かめてから操作してください。",
	"The process was upgraded since you saw it, or is about to be.":                          "このプロセスは、表示した後にアップグレードされたか、アップグレード待ちです。",
	"The subprocess has left the wait that you saw, or is about to.":                         "サブプロセスは、表示していた待機をすでに終えたか、まもなく終えます。",
	"The holder has changed since you saw it, so the lock was not freed.":                    "表示した後に保持者が変わったため、ロックは解放していません。",
	"The task was reassigned since you saw it.":                                              "このタスクは、表示した後に担当者が変更されています。",
	"The task had closed, so it was not reassigned.":                                         "タスクはすでに終了しているため、担当者は変更していません。",
	"The schedule was edited or replaced since you saw it.":                                  "このスケジュールは、表示した後に変更されたか、置き換えられています。",
	"This form was taken when it was first sent. The second sending was dropped.":            "このフォームは最初の送信で受け付け済みです。2 回目の送信は無視しました。",

	// One process.
	"Continue": "続行", "Subprocess": "サブプロセス", "Data (JSON, optional)": "データ（JSON、省略可）", "Code (optional)": "コード（省略可）",
	"Send a message": "メッセージを送る", "Name": "名前", "Send": "送信", "Upgrade to v%s": "v%s にアップグレード", "Cancel the process": "プロセスをキャンセル",
	"Retry": "再実行", "Retry with other code": "コードを変えて再実行", "Discard": "破棄", "Code": "コード", "Data": "データ", "Result": "結果",
	"Holds": "保持中のロック", "Open tasks": "未回答のタスク", "Trace": "トレース", "Open in full": "全体を開く", "This is a part. See all": "一部を表示中。すべて見る",
	"Webhooks": "Webhook", "Webhook": "Webhook", "Signature": "署名", "Starts": "開始するスクリプト", "Sends": "送るメッセージ", "Kept": "保管中",
	"Process id in the body": "本文中のプロセス ID", "There is no webhook yet.": "Webhook はまだありません。", "Delivery": "配信", "Received": "受信日時",
	"Deliveries that no process took": "どのプロセスにも届かなかった配信", "The delivery is queued.": "配信をキューに入れました。",
	"The delivery was discarded.": "配信を破棄しました。", "The body is empty, or your role may not read it.": "本文が空か、このロールでは本文を読めません。",
	"No process will get this delivery, even if the provider sends it again.": "送信元が再送しても、この配信はどのプロセスにも届かなくなります。",
	"Parent": "親プロセス", "Children": "子プロセス",
	"Subprocesses": "サブプロセス", "Global variables": "グローバル変数", "Unread messages": "未読のメッセージ", "Queued triggers": "キューにあるトリガー",
	"Log": "ログ", "the last %s of %s entries": "全 %[2]s 件のうち最新の %[1]s 件", "All of it, as text": "全件をテキストで見る",
	"failed here": "ここで失敗", "%s waits": "%s が待機中",

	"The picture cannot be drawn.":                                   "図を描けません。",
	"Code of the oldest failed trigger":                              "最初に失敗したトリガーのコード",
	"Force: end it at once, and run none of its code":                "強制: コードを実行せず、ただちに終了する",
	"The subprocesses and variables cannot be shown.":                "サブプロセスと変数を表示できません。",
	"Only an operator or an admin sees variables, data and results.": "変数、データ、結果は運用担当者と管理者だけが見られます。",
	"Variables are not kept once a process has ended.":               "終了したプロセスの変数は残りません。",

	"A diagram of the steps so far. The log below lists the same steps.":               "これまでのステップの図。同じ内容が下のログにあります。",
	"What a failed run did outside, through sql(), curl() or system(), is done again.": "失敗した実行が sql()、curl()、system() で外部に行った処理も、もう一度行われます。",

	"Every subprocess gets CancelEx, so that the script can undo its work. This cannot be taken back.":             "すべてのサブプロセスに CancelEx を投げ、スクリプトに後始末をさせます。この操作は取り消せません。",
	"The failed triggers are dropped for good, and their locks are freed. Discarding a start cancels the process.": "失敗したトリガーを完全に破棄し、そのロックを解放します。開始のトリガーを破棄すると、プロセスはキャンセルされます。",

	// Scripts.
	"Its processes": "プロセスを見る", "Start a process": "プロセスを開始", "Start on v%s": "v%s で開始", "Versions": "バージョン",
	"%s in progress": "進行中 %s 件", "Newest version": "最新バージョン", "Older versions in use": "使用中の旧バージョン", "Registered": "登録日時",

	"v%s: %s in progress":                "v%s: 進行中 %s 件",
	"Process id (generated if empty)":    "プロセス ID（空欄なら自動で採番）",
	"No script has been registered yet.": "スクリプトはまだ登録されていません。",

	// Locks.
	"Lock": "ロック", "Held by": "保持者", "Waiting, in order": "待ち（先着順）", "%d slots": "%d 枠", "Deadlock": "デッドロック", "Unlock": "解放",
	"Take it from": "解放する保持者", "Choose the holder to take the lock from.": "解放する保持者を選んでください。",
	"No lock matches.": "該当するロックはありません。", "No lock is held.": "保持されているロックはありません。",

	"The lock passes to whoever has waited longest. Its holder is not told, and goes on as if it still held it.": "ロックは最も長く待っているものに渡ります。保持者には通知されず、保持しているつもりのまま処理を続けます。",

	// Schedules.
	"Schedule": "スケジュール", "When": "実行条件", "Next times": "次回以降", "Last start": "前回の開始", "calendar %s": "カレンダー %s",
	"%s skipped since": "以降 %s 回スキップ", "Resume": "再開", "Pause": "一時停止", "There is no schedule yet.": "スケジュールはまだありません。",

	// The inbox.
	"Anybody": "指定なし", "by %s": "期限 %s", "Assignee": "担当者", "Asked": "依頼日時", "Deadline": "期限", "Details": "詳細",
	"Your answer": "回答", "The answer": "回答内容", "Submit": "送信", "Reassign": "担当者を変更", "required": "必須",
	"Calendar": "カレンダー", "Yes": "はい", "No": "いいえ", "Somebody": "名前のない担当者",

	"No task is waiting for you.":           "対応待ちのタスクはありません。",
	"Your answer was not taken.":            "回答は受け付けられませんでした。",
	"%s answered this task at %s.":          "このタスクは %s さんが %s に回答しました。",
	"The deadline of this task has passed.": "このタスクは期限を過ぎています。",
	"This task was withdrawn at %s.":        "このタスクは %s に取り下げられました。",
	"Correct what is marked below.":         "印の付いた項目を直してください。",
	"Fill this in.":                         "入力してください。",
	"Choose one of these.":                  "いずれかを選んでください。",
	"Tick this to go on.":                   "チェックを入れてください。",
	"Write a number, such as 1200 or 0.5. A comma may only separate thousands.": "1200 や 0.5 のような数値を入力してください。カンマは 3 桁の区切りにだけ使えます。",
	"Write a date that exists, with the whole year first, such as 2027-04-01.":  "2027-04-01 のように、西暦 4 桁から始まる実在の日付を入力してください。",
	"This cannot be read.": "この値は読み取れません。",

	// Who answers tasks, and the pages of people.
	"For me": "自分宛て", "Answered by me": "回答済み", "Everybody's": "全員分", "Nobody can answer": "回答者なし",
	"Any urgency": "全緊急度", "Due within a day": "期限まで 1 日以内", "Due within a week": "期限まで 1 週間以内", "High priority": "優先度：高",
	"Urgent": "至急", "Low priority": "優先度：低", "Priority %d": "優先度 %d", "Urgency": "緊急度",
	"Order": "並び順", "Reminder": "催促", "By deadline": "期限順", "By priority": "優先度順",
	"Oldest first": "古い順", "Any assignee": "全担当者", "Group %s": "グループ %s", "Words in a task": "タスク内の語句",
	"No task matches.": "該当するタスクはありません。", "Back to the first": "先頭に戻る", "%s for %s": "%s（%s の代理）", "Name a deputy": "代理人を指定",
	"Tasks": "タスク", "What you had typed": "入力していた内容", "Not to be answered by": "回答できない人", "required for %s": "%s の場合は必須",
	"Claim": "引き受ける", "Give it back": "グループに戻す", "To a person": "個人に割り当てる", "To a group": "グループに割り当てる",
	"Let anybody answer": "誰でも回答できるようにする", "People": "ユーザー管理", "Users": "ユーザー", "Groups": "グループ",
	"Tokens": "トークン", "Members": "メンバー", "Role": "ロール", "Mail address": "メールアドレス",
	"Language of mail": "メールの言語", "Last sign-in": "最終サインイン", "Groups from the provider": "プロバイダーによるグループ", "Roles from the provider": "プロバイダーによるロール",
	"Add a user": "ユーザーを追加", "Add a group": "グループを追加", "Add a token": "トークンを発行", "Save": "保存",
	"Remove": "削除", "Expires": "有効期限", "Expired": "期限切れ", "Part of a name": "名前の一部",
	"Deputy": "代理人", "Deputy of": "代理を務める相手", "Away now": "不在中", "Name the deputy": "代理人を指定する",
	"End the absence": "不在を終了する", "Away from (now if empty)": "不在の開始（空欄なら今から）", "The deputy was named.": "代理人を指定しました。", "The absence has ended.": "不在を終了しました。",
	"It was saved.": "保存しました。", "It was removed.": "削除しました。", "Use a token": "トークンを使う",

	"You are away. Your deputy is %s.":                                                                    "不在中です。代理人は %s さんです。",
	"Tasks that nobody can answer":                                                                        "回答できる人がいないタスク",
	"There is no user, token or group of that name.":                                                      "この名前のユーザー、トークン、グループはありません。",
	"Nobody that they are for can sign in and answer them.":                                               "宛先の中に、サインインして回答できる人がいません。",
	"They rule out everybody that they are for.":                                                          "宛先の全員が、回答者から除外されています。",
	"There is no such task, or it is not for you.":                                                        "このタスクは存在しないか、あなた宛てではありません。",
	"This task was reassigned. It is now for:":                                                            "このタスクは担当者が変更されました。現在の担当者：",
	"%s answered this task at %s, as the deputy of %s.":                                                   "このタスクは %[1]s さんが %[3]s さんの代理として %[2]s に回答しました。",
	"The answer was entered by %s.":                                                                       "回答を入力したのは %s です。",
	"This task rules you out, so somebody else must answer it.":                                           "あなたはこのタスクの回答者から除外されています。ほかの人の回答が必要です。",
	"This task rules out %s, so you cannot answer it as their deputy.":                                    "%s さんはこのタスクの回答者から除外されているため、代理でも回答できません。",
	"%s has claimed this task.":                                                                           "このタスクは %s さんが引き受けました。",
	"This task is for somebody else.":                                                                     "このタスクはほかの人宛てです。",
	"You answer as the deputy of %s. Both names are recorded.":                                            "%s さんの代理として回答します。両方の名前が記録されます。",
	"The other members of the group do not have this task in their inboxes.":                              "このタスクは、グループのほかのメンバーの受信箱には表示されません。",
	"Any member of the group may answer. Claim the task to keep it for yourself.":                         "グループの誰でも回答できます。引き受けると、自分だけの担当になります。",
	"The task has left the inboxes of the group's other members.":                                         "タスクを引き受けました。ほかのメンバーの受信箱には表示されなくなります。",
	"The task is back with its group.":                                                                    "タスクをグループに戻しました。",
	"Nobody of that name may answer this task. Choose one of the names that are offered.":                 "この名前で、このタスクに回答できる人はいません。候補から選んでください。",
	"%s more. Search to find them.":                                                                       "ほかに %s 人います。検索してください。",
	"Only these scripts, such as order*, stock (all if empty)":                                            "対象のスクリプト（例：order*, stock。空欄ならすべて）",
	"Expires, such as 90d or 2027-04-01 (never if empty)":                                                 "有効期限（例：90d、2027-04-01。空欄なら無期限）",
	"This is the token of %s. Copy it now, as it is not shown again.":                                     "%s のトークンです。再表示はできないので、今コピーしてください。",
	"Whoever uses the token of %s is signed out, for good.":                                               "%s のトークンは使えなくなります。元には戻せません。",
	"The user is signed out, and leaves every group. A token of the same name stays.":                     "このユーザーはサインアウトされ、すべてのグループから外れます。同じ名前のトークンは残ります。",
	"Its members lose the role that it gives, and its open tasks may be left with nobody to answer them.": "メンバーはこのグループのロールを失います。未回答のタスクに回答できる人がいなくなることがあります。",
	"To put somebody in this group, tick it on their page.":                                               "メンバーを追加するには、そのユーザーのページでこのグループにチェックを入れてください。",
	"During the absence, the deputy sees and answers the same tasks. An answer records both names.":       "不在の間は、代理人が同じタスクを見て回答できます。回答には両方の名前が記録されます。",
	"Back on, such as 2027-04-01 (optional)":                                                              "復帰日（例：2027-04-01。省略可）",
	"Somebody has edited this since you saw it. Here it is as it stands now.":                             "表示した後に、ほかの人が編集しました。現在の内容を表示しています。",
	"Write a name that is not in use yet.":                                                                "まだ使われていない名前を入力してください。",
	"Write one address, such as sato@example.com.":                                                        "sato@example.com のように、アドレスを 1 つ入力してください。",
	"Write names of scripts, in which * stands for any text. An admin cannot be limited to some.":         "スクリプト名を入力してください。* は任意の文字列を表します。管理者は対象を限定できません。",
	"Write a time in the future, such as 2027-04-01 or 90d.":                                              "2027-04-01 や 90d のように、将来の日時を入力してください。",
	"Choose one of the names that are offered.":                                                           "候補から選んでください。",
	"Write a date or a time, such as 2027-04-01 or 2027-04-01 13:00.":                                     "2027-04-01 や 2027-04-01 13:00 のように、日付または日時を入力してください。",
	"Write a later date or time, such as 2027-04-01 or 2027-04-01 13:00.":                                 "2027-04-01 や 2027-04-01 13:00 のように、開始より後の将来の日時を入力してください。",
	"Sign in with your organisation's account":                                                            "組織のアカウントでサインイン",
	"The sign-in service does not answer. Try again later.":                                               "サインインのサービスが応答しません。しばらくしてからやり直してください。",
	"This sign-in was not begun in this browser, or took too long. Sign in again.":                        "このブラウザーで始めたサインインではないか、時間がかかりすぎました。もう一度サインインしてください。",
	"The sign-in did not succeed. Try again. The server's log has the cause.":                             "サインインできませんでした。もう一度お試しください。原因はサーバーのログにあります。",
	"You are %s, and have no role here yet. Ask an admin to put you in a group.":                          "%s さんには、まだロールがありません。管理者にグループへの追加を依頼してください。",
	"The name %s belongs to another account. If that was yours, ask an admin to remove its user.":         "名前 %s は別のアカウントが使っています。ご自身の以前のアカウントであれば、管理者にそのユーザーの削除を依頼してください。",

	// Moving, setting, correcting and previewing.
	"Set variables":                      "変数を設定",
	"Move":                               "移動",
	"Line":                               "行番号",
	"line %s":                            "%s 行目",
	"Preview":                            "プレビュー",
	"Retry with other data":              "データを変えて再実行",
	"Data (JSON)":                        "データ（JSON）",
	"Give the result":                    "結果を入力",
	"Result (JSON)":                      "結果（JSON）",
	"Values, one NAME=JSON on each line": "値（1 行に 1 つ、NAME=JSON）",
	"The subprocess gives up its wait or its incident, and goes on from this line. Steps are done again, or skipped.": "待機やインシデントを取り下げ、この行から実行を続けます。途中の処理はやり直しになるか、飛ばされます。",
	"Variables that it passes over, one NAME=JSON on each line (optional)":                                            "宣言を飛ばす変数の値（1 行に 1 つ、NAME=JSON、任意）",
	"For work that you did by hand. The script gets this result, and the call is not made again.":                     "手作業で済ませた処理に使います。スクリプトはこの結果を受け取り、呼び出しはやり直しません。",
	"Write the number of a line.":                                                      "行番号を入力してください。",
	"The variables were set.":                                                          "変数を設定しました。",
	"The subprocess goes on from that line.":                                           "その行から実行を続けます。",
	"The subprocess goes on from that line. Read the warnings in the log.":             "その行から実行を続けます。ログの警告を確認してください。",
	"The process has an incident, so this is what a retry would do.":                   "インシデントがあるため、再実行した場合の結果を示しています。",
	"Some of the results or answers were not needed.":                                  "使われなかった結果や回答があります。",
	"No file was changed, so what the preview reads from files may be out of date.":    "ファイルは変更していないため、プレビューが読んだ内容は実際と異なる場合があります。",
	"A preview changes nothing, and makes no call.":                                    "プレビューは何も変更せず、呼び出しも行いません。",
	"It would end, with this result:":                                                  "次の結果で終了します:",
	"It would end as cancelled.":                                                       "キャンセルされて終了します。",
	"It would have an incident:":                                                       "インシデントになります:",
	"To see more, give a reply for:":                                                   "続きを見るには、次の呼び出しの結果を入力してください:",
	"The preview was cut short.":                                                       "プレビューを途中で打ち切りました。",
	"It would still wait:":                                                             "待機が続きます:",
	"Say what the outside world does. The lines of each list are used in their order.": "外部で起きることを入力します。各欄の行は上から順に使われます。",
	"Messages, one NAME=JSON on each line":                                             "メッセージ（1 行に 1 つ、NAME=JSON）",
	"Answers to tasks, one choice on each line":                                        "タスクへの回答（1 行に 1 つの選択肢）",
	"Results of calls, one JSON value on each line":                                    "呼び出しの結果（1 行に 1 つの JSON）",
	"Upgrade first, to this version (optional)":                                        "先にアップグレードするバージョン（任意）",
	"Stop at this time (optional)":                                                     "止める時刻（任意）",
}
