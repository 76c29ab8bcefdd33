BEGIN TRANSACTION;
CREATE TABLE announcement (
	id INTEGER NOT NULL, 
	job TEXT NOT NULL, 
	CONSTRAINT announcement_pk PRIMARY KEY (id)
);
CREATE TABLE api_key (
	key_id TEXT NOT NULL, 
	username TEXT NOT NULL, 
	name TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	expires_at DATETIME, 
	last_used_at DATETIME, 
	CONSTRAINT api_key_pk PRIMARY KEY (key_id), 
	CONSTRAINT api_key_username_fk FOREIGN KEY(username) REFERENCES app_user (username) ON DELETE CASCADE
);
CREATE TABLE app_user (
	username TEXT NOT NULL, 
	password_hash TEXT, 
	identity TEXT, 
	roles TEXT NOT NULL, 
	active BOOLEAN NOT NULL, 
	first_name TEXT NOT NULL, 
	last_name TEXT NOT NULL, 
	email TEXT NOT NULL, 
	stamp TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT app_user_pk PRIMARY KEY (username), 
	CONSTRAINT app_user_identity_uq UNIQUE (identity)
);
INSERT INTO "app_user" VALUES('admin','$argon2id$v=19$m=47104,t=1,p=1$n5rWmKVlorxBSZq+4fC4LQ$gq8d+/fIBNmHL7cpVhlBdsLBKktx11wCv2ET3uICa0s',NULL,'["Admin"]',1,'','','','b2be1232f3267a73','2027-01-04 17:06:36.571184');
CREATE TABLE asset (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	uri TEXT NOT NULL, 
	"group" TEXT NOT NULL, 
	extra TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	updated_at DATETIME NOT NULL, 
	CONSTRAINT asset_name_uri_uq UNIQUE (name, uri)
);
INSERT INTO "asset" VALUES(1,'early','early','asset','{}','2027-01-04 17:06:36.852711','2027-01-04 17:06:36.852711');
INSERT INTO "asset" VALUES(2,'late','late','asset','{}','2027-01-04 17:06:36.852711','2027-01-04 17:06:36.852711');
CREATE TABLE asset_alias (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	CONSTRAINT asset_alias_pk PRIMARY KEY (id), 
	CONSTRAINT asset_alias_name_uq UNIQUE (name)
);
CREATE TABLE asset_delivery (
	dag_id TEXT NOT NULL, 
	event_id INTEGER NOT NULL, 
	dag_run_id INTEGER, 
	CONSTRAINT asset_delivery_pk PRIMARY KEY (dag_id, event_id), 
	CONSTRAINT asset_delivery_dag_id_fk FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE, 
	CONSTRAINT asset_delivery_dag_run_id_fk FOREIGN KEY(dag_run_id) REFERENCES dag_run (id) ON DELETE CASCADE, 
	CONSTRAINT asset_delivery_event_id_fk FOREIGN KEY(event_id) REFERENCES asset_event (id) ON DELETE CASCADE
);
INSERT INTO "asset_delivery" VALUES('consumer',1,NULL);
CREATE TABLE asset_event (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	asset_id INTEGER NOT NULL, 
	timestamp DATETIME NOT NULL, 
	extra TEXT NOT NULL, 
	source_dag_id TEXT, 
	source_run_id TEXT, 
	source_task_id TEXT, 
	source_map_index INTEGER NOT NULL, 
	CONSTRAINT asset_event_asset_id_fk FOREIGN KEY(asset_id) REFERENCES asset (id) ON DELETE CASCADE
);
INSERT INTO "asset_event" VALUES(1,1,'2027-01-04 17:06:36.979585','{}','nightly','in_flight','numbers',-1);
CREATE TABLE asset_event_alias (
	event_id INTEGER NOT NULL, 
	alias TEXT NOT NULL, 
	CONSTRAINT asset_event_alias_pk PRIMARY KEY (event_id, alias), 
	CONSTRAINT asset_event_alias_event_id_fk FOREIGN KEY(event_id) REFERENCES asset_event (id) ON DELETE CASCADE
);
CREATE TABLE asset_store (
	asset_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	updated_at DATETIME NOT NULL, 
	writer TEXT NOT NULL, 
	CONSTRAINT asset_store_pk PRIMARY KEY (asset_id, "key"), 
	CONSTRAINT asset_store_asset_id_fk FOREIGN KEY(asset_id) REFERENCES asset (id) ON DELETE CASCADE
);
CREATE TABLE asset_use (
	dag_id TEXT NOT NULL, 
	task_id TEXT NOT NULL, 
	role TEXT NOT NULL, 
	"by" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT asset_use_pk PRIMARY KEY (dag_id, task_id, role, "by", value), 
	CONSTRAINT asset_use_dag_id_fk FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE
);
INSERT INTO "asset_use" VALUES('nightly','numbers','outlet','asset','1','2027-01-04 17:06:36.852711');
INSERT INTO "asset_use" VALUES('nightly','total','outlet','asset','2','2027-01-04 17:06:36.852711');
INSERT INTO "asset_use" VALUES('consumer','','schedule','asset','1','2027-01-04 17:06:36.852711');
INSERT INTO "asset_use" VALUES('consumer','','schedule','asset','2','2027-01-04 17:06:36.852711');
CREATE TABLE assignment (
	dag_run_id INTEGER NOT NULL, 
	serial INTEGER NOT NULL, 
	launch INTEGER NOT NULL, 
	dag_id TEXT NOT NULL, 
	task_id TEXT NOT NULL, 
	executor TEXT NOT NULL, 
	pool TEXT NOT NULL, 
	pool_slots INTEGER NOT NULL, 
	is_backfill BOOLEAN NOT NULL, 
	digest TEXT NOT NULL, 
	errand TEXT NOT NULL, 
	log TEXT NOT NULL, 
	worker_id INTEGER, 
	claim_number INTEGER, 
	stop TEXT, 
	verdict TEXT, 
	write_number INTEGER NOT NULL, 
	write_reply TEXT, 
	CONSTRAINT assignment_pk PRIMARY KEY (dag_run_id, serial), 
	CONSTRAINT assignment_digest_uq UNIQUE (digest)
);
CREATE TABLE attempt (
	dag_run_id INTEGER NOT NULL, 
	serial INTEGER NOT NULL, 
	try_number INTEGER NOT NULL, 
	state TEXT, 
	max_tries INTEGER NOT NULL, 
	operator TEXT NOT NULL, 
	pool TEXT NOT NULL, 
	pool_slots INTEGER NOT NULL, 
	queue TEXT NOT NULL, 
	priority_weight INTEGER, 
	scheduled_dttm DATETIME, 
	queued_dttm DATETIME, 
	start_date DATETIME, 
	end_date DATETIME, 
	duration DOUBLE, 
	hostname TEXT, 
	pid INTEGER, 
	reason TEXT, 
	rendered_fields TEXT, 
	rendered_map_index TEXT, 
	version_id INTEGER NOT NULL, 
	CONSTRAINT attempt_pk PRIMARY KEY (dag_run_id, serial, try_number), 
	CONSTRAINT attempt_dag_run_id_fk FOREIGN KEY(dag_run_id, serial) REFERENCES task_instance (dag_run_id, serial) ON DELETE CASCADE
);
INSERT INTO "attempt" VALUES(1,1,1,'failed',1,'_PythonDecoratedOperator','default_pool',1,'default',2,'2027-01-04 17:06:36.918570','2027-01-04 17:06:36.918570','2027-01-04 17:06:36.918570','2027-01-04 17:06:37.000196',0.081626,'vm',11796,'AssertionError','{"templates_dict":null,"op_args":[],"op_kwargs":{}}',NULL,1);
CREATE TABLE audit_event (
	id INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	event TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	dag_id TEXT, 
	run_id TEXT, 
	task_id TEXT, 
	map_index INTEGER, 
	extra TEXT, 
	CONSTRAINT audit_event_pk PRIMARY KEY (id)
);
INSERT INTO "audit_event" VALUES(1,'2027-01-04 17:06:36.584795','create_user','tradewind',NULL,NULL,NULL,NULL,'{"via":"cli","username":"admin","roles":["Admin"]}');
INSERT INTO "audit_event" VALUES(2,'2027-01-04 17:06:36.767121','login','admin',NULL,NULL,NULL,NULL,'{"via":"rest_api","address":"127.0.0.1"}');
INSERT INTO "audit_event" VALUES(3,'2027-01-04 17:06:36.788197','set_variable','admin',NULL,NULL,NULL,NULL,'{"via":"rest_api","key":"region"}');
INSERT INTO "audit_event" VALUES(4,'2027-01-04 17:06:36.794860','set_connection','admin',NULL,NULL,NULL,NULL,'{"via":"rest_api","connection_id":"erp"}');
INSERT INTO "audit_event" VALUES(5,'2027-01-04 17:06:36.801729','set_connection','admin',NULL,NULL,NULL,NULL,'{"via":"rest_api","connection_id":"fs_default"}');
INSERT INTO "audit_event" VALUES(6,'2027-01-04 17:06:36.897506','trigger_dag_run','admin','nightly','in_flight',NULL,NULL,'{"via":"rest_api"}');
CREATE TABLE backfill (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	dag_id TEXT NOT NULL, 
	from_date DATETIME NOT NULL, 
	to_date DATETIME NOT NULL, 
	conf TEXT, 
	reprocess_behavior TEXT NOT NULL, 
	max_active_runs INTEGER NOT NULL, 
	run_backwards BOOLEAN NOT NULL, 
	is_paused BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	updated_at DATETIME NOT NULL, 
	completed_at DATETIME, 
	CONSTRAINT backfill_dag_id_fk FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE
);
CREATE TABLE backfill_slot (
	id INTEGER NOT NULL, 
	backfill_id INTEGER NOT NULL, 
	sort_ordinal INTEGER NOT NULL, 
	logical_date DATETIME NOT NULL, 
	dag_run_id INTEGER, 
	exception_reason TEXT, 
	CONSTRAINT backfill_slot_pk PRIMARY KEY (id), 
	CONSTRAINT backfill_slot_backfill_id_fk FOREIGN KEY(backfill_id) REFERENCES backfill (id) ON DELETE CASCADE, 
	CONSTRAINT backfill_slot_backfill_id_sort_ordinal_uq UNIQUE (backfill_id, sort_ordinal)
);
CREATE TABLE callback (
	dag_run_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	due_at DATETIME NOT NULL, 
	data TEXT NOT NULL, 
	CONSTRAINT callback_pk PRIMARY KEY (dag_run_id, "key"), 
	CONSTRAINT callback_dag_run_id_fk FOREIGN KEY(dag_run_id) REFERENCES dag_run (id) ON DELETE CASCADE
);
CREATE TABLE code (
	digest TEXT NOT NULL, 
	content BLOB NOT NULL, 
	stored_at DATETIME NOT NULL, 
	CONSTRAINT code_pk PRIMARY KEY (digest)
);
INSERT INTO "code" VALUES('2afb9b83f9314e5d029766197f539792',X'7B7D','2027-01-04 17:06:35.962791');
INSERT INTO "code" VALUES('9c78cd628ff89814782c1b54ab9c5617',X'696D706F7274206F730A696D706F72742074696D650A66726F6D206461746574696D6520696D706F72742074696D6564656C74610A0A66726F6D20616972666C6F772E70726F7669646572732E7374616E646172642E73656E736F72732E66696C6573797374656D20696D706F72742046696C6553656E736F720A66726F6D20616972666C6F772E73646B20696D706F7274204441472C2041737365742C2042617365486F6F6B2C205661726961626C652C207461736B0A0A7570677261646564203D202255504752414445442220696E206F732E656E7669726F6E0A0A776974682044414728226E696768746C7922293A0A20202020407461736B286F75746C6574733D5B417373657428226561726C7922295D290A20202020646566206E756D6265727328293A0A202020202020202072657475726E205B312C20322C20335D0A0A20202020407461736B0A2020202064656620646F75626C65286E756D626572293A0A20202020202020207768696C65206E756D626572203D3D203220616E64206E6F742075706772616465643A0A20202020202020202020202074696D652E736C6565702831290A202020202020202072657475726E2032202A206E756D6265720A0A20202020407461736B28726574726965733D312C2072657472795F64656C61793D74696D6564656C7461286D696E757465733D3529290A2020202064656620666C616B7928293A0A20202020202020206173736572742075706772616465640A0A20202020407461736B286F75746C6574733D5B417373657428226C61746522295D290A2020202064656620746F74616C2876616C756573293A0A202020202020202072657475726E205B73756D2876616C756573292C205661726961626C652E6765742822726567696F6E22292C2042617365486F6F6B2E6765745F636F6E6E656374696F6E282265727022292E70617373776F72645D0A0A2020202073656E736F72203D2046696C6553656E736F72287461736B5F69643D2273656E736F72222C2066696C65706174683D2261727269766564222C20706F6B655F696E74657276616C3D302E312C2064656665727261626C653D547275652C2074696D656F75743D336539290A202020205B666C616B7928292C2073656E736F725D203E3E20746F74616C28646F75626C652E657870616E64286E756D6265723D6E756D62657273282929290A0A77697468204441472822636F6E73756D6572222C207363686564756C653D417373657428226561726C792229202620417373657428226C6174652229293A0A202020207461736B286C616D6264613A204E6F6E652C207461736B5F69643D22636F6E73756D65222928290A','2027-01-04 17:06:36.821527');
INSERT INTO "code" VALUES('9adfb4a0276f74447f9357dfb5f153f2',X'7B22646167732F6E696768746C792E7079223A223963373863643632386666383938313437383263316235346162396335363137227D','2027-01-04 17:06:36.821527');
CREATE TABLE component (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	kind TEXT NOT NULL, 
	hostname TEXT NOT NULL, 
	pid INTEGER NOT NULL, 
	started_at DATETIME NOT NULL, 
	seen_at DATETIME NOT NULL, 
	lease_seconds DOUBLE NOT NULL, 
	ended_at DATETIME, 
	is_shared BOOLEAN NOT NULL, 
	wants TEXT, 
	key_sample TEXT, 
	queues TEXT, 
	digest TEXT
);
INSERT INTO "component" VALUES(1,'dag_processor','vm',11760,'2027-01-04 17:06:35.876486','2027-01-04 17:06:35.908616',30.0,NULL,0,NULL,NULL,NULL,NULL);
INSERT INTO "component" VALUES(2,'scheduler','vm',11762,'2027-01-04 17:06:36.176997','2027-01-04 17:06:36.196354',30.0,NULL,0,NULL,NULL,NULL,NULL);
CREATE TABLE connection (
	conn_id TEXT NOT NULL, 
	conn_type TEXT, 
	description TEXT, 
	host TEXT, 
	port INTEGER, 
	schema TEXT, 
	login TEXT, 
	password TEXT, 
	extra TEXT, 
	CONSTRAINT connection_pk PRIMARY KEY (conn_id)
);
INSERT INTO "connection" VALUES('erp','generic',NULL,NULL,NULL,NULL,NULL,'gAAAAABrO9Gc9SHMu7iv0Fc3oe2FeTZjS_IAFY98r5Fi9q_IfIQYLeSU4X1X2ApO30JXazjWD1-RvAdu82yGF2ZEgOgWHt0w-Q==',NULL);
INSERT INTO "connection" VALUES('fs_default','fs',NULL,NULL,NULL,NULL,NULL,NULL,'gAAAAABrO9Gc7QqG7SUAyhIyxbQUIj8tlYyCCcNfi5LSZx0ido8aOJXfEu4rAI9kgO47tlMO5URvATzPSMI-wmXX4luLURQ9PQ==');
CREATE TABLE connection_test (
	token TEXT NOT NULL, 
	username TEXT NOT NULL, 
	connection_id TEXT NOT NULL, 
	state TEXT NOT NULL, 
	result_message TEXT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT connection_test_pk PRIMARY KEY (token)
);
CREATE TABLE dag (
	dag_id TEXT NOT NULL, 
	is_paused BOOLEAN NOT NULL, 
	is_draining BOOLEAN DEFAULT '0' NOT NULL, 
	is_stale BOOLEAN NOT NULL, 
	has_import_errors BOOLEAN NOT NULL, 
	file TEXT NOT NULL, 
	fileloc TEXT NOT NULL, 
	version_id INTEGER, 
	last_parsed_time DATETIME NOT NULL, 
	last_parse_duration DOUBLE, 
	display_name TEXT NOT NULL, 
	description TEXT, 
	owners TEXT NOT NULL, 
	timetable_summary TEXT, 
	timetable_description TEXT, 
	timetable_type TEXT, 
	max_active_runs INTEGER NOT NULL, 
	max_active_tasks INTEGER NOT NULL, 
	max_consecutive_failed_dag_runs INTEGER NOT NULL, 
	has_task_concurrency_limits BOOLEAN NOT NULL, 
	has_asset_schedule BOOLEAN NOT NULL, 
	access_control TEXT, 
	last_slot TEXT, 
	next_run_after DATETIME, 
	next_interval_start DATETIME, 
	next_interval_end DATETIME, 
	warning TEXT, 
	cutover TEXT, 
	CONSTRAINT dag_pk PRIMARY KEY (dag_id)
);
INSERT INTO "dag" VALUES('nightly',0,0,0,0,'dags/nightly.py','/srv/tradewind/dags/nightly.py',1,'2027-01-04 17:06:36.852711',1.40479539986699819564e-02,'nightly',NULL,'["airflow"]',NULL,'Never, external triggers only','NullTimetable',16,16,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "dag" VALUES('consumer',0,0,0,0,'dags/nightly.py','/srv/tradewind/dags/nightly.py',2,'2027-01-04 17:06:36.852711',1.40479539986699819564e-02,'consumer',NULL,'["airflow"]','Asset','Triggered by assets','AssetTriggeredTimetable',16,16,0,0,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE dag_favorite (
	dag_id TEXT NOT NULL, 
	username TEXT NOT NULL, 
	CONSTRAINT dag_favorite_pk PRIMARY KEY (dag_id, username), 
	CONSTRAINT dag_favorite_dag_id_fk FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE
);
CREATE TABLE dag_run (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	uid TEXT NOT NULL, 
	dag_id TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	run_type TEXT NOT NULL, 
	state TEXT NOT NULL, 
	logical_date DATETIME, 
	data_interval_start DATETIME, 
	data_interval_end DATETIME, 
	run_after DATETIME NOT NULL, 
	queued_at DATETIME, 
	start_date DATETIME, 
	end_date DATETIME, 
	conf TEXT NOT NULL, 
	note TEXT, 
	triggered_by TEXT NOT NULL, 
	triggering_user_name TEXT, 
	clear_number INTEGER NOT NULL, 
	backfill_id INTEGER, 
	version_id INTEGER NOT NULL, 
	snapshot TEXT, 
	ending TEXT, 
	reason TEXT, 
	revision INTEGER NOT NULL, 
	updated_at DATETIME NOT NULL, 
	summary_id INTEGER DEFAULT 0 NOT NULL, 
	CONSTRAINT dag_run_dag_id_fk FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE, 
	CONSTRAINT dag_run_dag_id_logical_date_uq UNIQUE (dag_id, logical_date), 
	CONSTRAINT dag_run_dag_id_run_id_uq UNIQUE (dag_id, run_id)
);
INSERT INTO "dag_run" VALUES(1,'41286ae4659208891901','nightly','in_flight','manual','running',NULL,NULL,NULL,'2027-01-04 17:06:36.886336','2027-01-04 17:06:36.886336','2027-01-04 17:06:36.918570',NULL,'{}',NULL,'rest_api','admin',0,NULL,1,'9adfb4a0276f74447f9357dfb5f153f2',NULL,NULL,7,'2027-01-04 17:06:37.045155',0);
CREATE TABLE dag_tag (
	dag_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	CONSTRAINT dag_tag_pk PRIMARY KEY (dag_id, name), 
	CONSTRAINT dag_tag_dag_id_fk FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE
);
CREATE TABLE dag_version (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	dag_id TEXT NOT NULL, 
	version_number INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	identity TEXT NOT NULL, 
	inputs TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	data TEXT NOT NULL, 
	outline TEXT, 
	source TEXT NOT NULL, 
	CONSTRAINT dag_version_dag_id_fk FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE, 
	CONSTRAINT dag_version_dag_id_version_number_uq UNIQUE (dag_id, version_number)
);
INSERT INTO "dag_version" VALUES(1,'nightly',1,'2027-01-04 17:06:36.852711','0493dba5a0a47eb5264ab2324efcda04','7ebb3c7c2a87b1a2f8a7ed729ecb040d','edc1113d45a598fc17bc79646bf7759a','{"dag_id":"nightly","tasks":[{"task_id":"sensor","operator":"FileSensor","retry_delay":300.0,"retry_backoff":0.0,"sensor":"deferred","operator_module":"tradewind.operators.files","template_fields":["filepath","fs_conn_id"],"ui_color":"#91818a","ui_fgcolor":"#000"},{"task_id":"flaky","operator":"_PythonDecoratedOperator","retries":1,"retry_delay":300.0,"retry_backoff":0.0,"operator_name":"@task","operator_module":"tradewind.operators.decorators","template_fields":["templates_dict","op_args","op_kwargs"],"ui_color":"#ffefeb","ui_fgcolor":"#000"},{"task_id":"numbers","operator":"_PythonDecoratedOperator","retry_delay":300.0,"retry_backoff":0.0,"outlets":[{"type":"asset","name":"early","uri":"early"}],"operator_name":"@task","operator_module":"tradewind.operators.decorators","template_fields":["templates_dict","op_args","op_kwargs"],"ui_color":"#ffefeb","ui_fgcolor":"#000"},{"task_id":"double","operator":"_PythonDecoratedOperator","upstream":["numbers"],"length":{"type":"output","task_id":"numbers"},"retry_delay":300.0,"retry_backoff":0.0,"operator_name":"@task","operator_module":"tradewind.operators.decorators","template_fields":["templates_dict","op_args","op_kwargs"],"ui_color":"#ffefeb","ui_fgcolor":"#000"},{"task_id":"total","operator":"_PythonDecoratedOperator","upstream":["double","flaky","sensor"],"retry_delay":300.0,"retry_backoff":0.0,"outlets":[{"type":"asset","name":"late","uri":"late"}],"operator_name":"@task","operator_module":"tradewind.operators.decorators","template_fields":["templates_dict","op_args","op_kwargs"],"ui_color":"#ffefeb","ui_fgcolor":"#000"}],"profile":{"relied_on":["daily_if_omitted"],"basis":"file","reason":"nightly.py imports airflow.sdk"},"schedule":{"type":"Unscheduled"},"owners":["airflow"]}',NULL,'{"file":"dags/nightly.py","modules":{"dags/nightly.py":"9c78cd628ff89814782c1b54ab9c5617"},"imports":[],"exact_imports":false,"reads":[],"pure":true,"extensions":[]}');
INSERT INTO "dag_version" VALUES(2,'consumer',1,'2027-01-04 17:06:36.852711','bb69af2e0b62539101b7330ccb877988','7ebb3c7c2a87b1a2f8a7ed729ecb040d','8520631643010a9e688924f466b808e2','{"dag_id":"consumer","tasks":[{"task_id":"consume","operator":"_PythonDecoratedOperator","retry_delay":300.0,"retry_backoff":0.0,"operator_name":"@task","operator_module":"tradewind.operators.decorators","template_fields":["templates_dict","op_args","op_kwargs"],"ui_color":"#ffefeb","ui_fgcolor":"#000"}],"profile":{"relied_on":["batch_asset_events"],"basis":"file","reason":"nightly.py imports airflow.sdk"},"schedule":{"type":"Unscheduled"},"asset_condition":{"type":"all","parts":[{"type":"asset","name":"early","uri":"early"},{"type":"asset","name":"late","uri":"late"}]},"batch_asset_events":true,"owners":["airflow"]}',NULL,'{"file":"dags/nightly.py","modules":{"dags/nightly.py":"9c78cd628ff89814782c1b54ab9c5617"},"imports":[],"exact_imports":false,"reads":[],"pure":true,"extensions":[]}');
CREATE TABLE day_summary (
	dag_id TEXT NOT NULL, 
	day DATE NOT NULL, 
	fingerprint TEXT NOT NULL, 
	data BLOB NOT NULL, 
	tasks BLOB NOT NULL, 
	CONSTRAINT day_summary_pk PRIMARY KEY (dag_id, day), 
	CONSTRAINT day_summary_dag_id_fk FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE
);
CREATE TABLE deleted_dag (
	dag_id TEXT NOT NULL, 
	access_control TEXT, 
	CONSTRAINT deleted_dag_pk PRIMARY KEY (dag_id)
);
CREATE TABLE early_alert (
	dag_run_id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	due_at DATETIME NOT NULL, 
	CONSTRAINT early_alert_pk PRIMARY KEY (dag_run_id, "key", due_at), 
	CONSTRAINT early_alert_dag_run_id_fk FOREIGN KEY(dag_run_id) REFERENCES dag_run (id) ON DELETE CASCADE
);
CREATE TABLE hold (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	kind TEXT NOT NULL, 
	dag_id TEXT, 
	tag TEXT, 
	task_id TEXT, 
	run_id TEXT, 
	dag_run_id INTEGER, 
	reason TEXT NOT NULL, 
	placed_by TEXT NOT NULL, 
	placed_at DATETIME NOT NULL, 
	starts_at DATETIME, 
	expires_at DATETIME, 
	CONSTRAINT hold_dag_id_fk FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE, 
	CONSTRAINT hold_dag_run_id_fk FOREIGN KEY(dag_run_id) REFERENCES dag_run (id) ON DELETE CASCADE
);
CREATE TABLE import_error (
	id INTEGER NOT NULL, 
	file TEXT NOT NULL, 
	stack_trace TEXT NOT NULL, 
	may_restrict BOOLEAN NOT NULL, 
	timestamp DATETIME NOT NULL, 
	CONSTRAINT import_error_pk PRIMARY KEY (id), 
	CONSTRAINT import_error_file_uq UNIQUE (file)
);
CREATE TABLE installation (
	"key" TEXT NOT NULL, 
	value TEXT, 
	updated_at DATETIME, 
	CONSTRAINT installation_pk PRIMARY KEY ("key")
);
INSERT INTO "installation" VALUES('snapshot','9adfb4a0276f74447f9357dfb5f153f2','2027-01-04 17:06:36.821527');
INSERT INTO "installation" VALUES('chore add up the history for reports',NULL,'2027-01-04 17:06:36.590209');
CREATE TABLE instance_summary (
	id INTEGER NOT NULL, 
	summary_id INTEGER NOT NULL, 
	count INTEGER NOT NULL, 
	dag_id TEXT, 
	state TEXT, 
	pool TEXT, 
	queue TEXT, 
	operator TEXT, 
	try_number INTEGER, 
	min_dag_run_id INTEGER, 
	max_dag_run_id INTEGER, 
	min_map_index INTEGER, 
	max_map_index INTEGER, 
	min_start_date DATETIME, 
	max_start_date DATETIME, 
	min_end_date DATETIME, 
	max_end_date DATETIME, 
	min_updated_at DATETIME, 
	max_updated_at DATETIME, 
	min_duration DOUBLE, 
	max_duration DOUBLE, 
	min_run_after DATETIME, 
	max_run_after DATETIME, 
	min_logical_date DATETIME, 
	max_logical_date DATETIME, 
	CONSTRAINT instance_summary_pk PRIMARY KEY (id)
);
CREATE TABLE lease (
	dag_id TEXT NOT NULL, 
	scheduler_id INTEGER NOT NULL, 
	CONSTRAINT lease_pk PRIMARY KEY (dag_id)
);
CREATE TABLE log_chunk (
	dag_run_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	writer TEXT NOT NULL, 
	start INTEGER NOT NULL, 
	stop INTEGER NOT NULL, 
	received_at DATETIME NOT NULL, 
	data BLOB NOT NULL, 
	CONSTRAINT log_chunk_pk PRIMARY KEY (dag_run_id, name, writer, start), 
	CONSTRAINT log_chunk_dag_run_id_fk FOREIGN KEY(dag_run_id) REFERENCES dag_run (id) ON DELETE CASCADE
);
CREATE TABLE log_object (
	dag_run_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	start INTEGER NOT NULL, 
	stop INTEGER NOT NULL, 
	url TEXT NOT NULL, 
	file_size INTEGER NOT NULL, 
	file_head BLOB, 
	CONSTRAINT log_object_pk PRIMARY KEY (dag_run_id, name, start), 
	CONSTRAINT log_object_dag_run_id_fk FOREIGN KEY(dag_run_id) REFERENCES dag_run (id) ON DELETE CASCADE
);
CREATE TABLE login_attempt (
	id INTEGER NOT NULL, 
	account TEXT NOT NULL, 
	origin TEXT NOT NULL, 
	succeeded BOOLEAN NOT NULL, 
	at DATETIME NOT NULL, 
	CONSTRAINT login_attempt_pk PRIMARY KEY (id)
);
INSERT INTO "login_attempt" VALUES(1,'db60d524f4136cbe','127.0.0.1',1,'2027-01-04 17:06:36.765499');
CREATE TABLE notice (
	id INTEGER NOT NULL, 
	recipient INTEGER NOT NULL, 
	topic TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	CONSTRAINT notice_pk PRIMARY KEY (id)
);
CREATE TABLE outdated_summary (
	id INTEGER NOT NULL, 
	summary_id INTEGER NOT NULL, 
	CONSTRAINT outdated_summary_pk PRIMARY KEY (id)
);
CREATE TABLE question (
	dag_run_id INTEGER NOT NULL, 
	serial INTEGER NOT NULL, 
	asked TEXT NOT NULL, 
	asked_at DATETIME NOT NULL, 
	answer TEXT, 
	answered_at DATETIME, 
	answered_by TEXT, 
	CONSTRAINT question_pk PRIMARY KEY (dag_run_id, serial), 
	CONSTRAINT question_dag_run_id_fk FOREIGN KEY(dag_run_id, serial) REFERENCES task_instance (dag_run_id, serial) ON DELETE CASCADE
);
CREATE TABLE report (
	id INTEGER NOT NULL, 
	dag_id TEXT NOT NULL, 
	news TEXT NOT NULL, 
	CONSTRAINT report_pk PRIMARY KEY (id)
);
CREATE TABLE revoked_token (
	jti TEXT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	CONSTRAINT revoked_token_pk PRIMARY KEY (jti)
);
CREATE TABLE slot_pool (
	name TEXT NOT NULL, 
	slots INTEGER NOT NULL, 
	description TEXT, 
	include_deferred BOOLEAN NOT NULL, 
	CONSTRAINT slot_pool_pk PRIMARY KEY (name)
);
INSERT INTO "slot_pool" VALUES('default_pool',128,'Default pool',0);
CREATE TABLE task_instance (
	dag_run_id INTEGER NOT NULL, 
	serial INTEGER NOT NULL, 
	dag_id TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	task_id TEXT NOT NULL, 
	map_index INTEGER NOT NULL, 
	try_number INTEGER NOT NULL, 
	state TEXT, 
	max_tries INTEGER NOT NULL, 
	operator TEXT NOT NULL, 
	pool TEXT NOT NULL, 
	pool_slots INTEGER NOT NULL, 
	queue TEXT NOT NULL, 
	priority_weight INTEGER, 
	scheduled_dttm DATETIME, 
	queued_dttm DATETIME, 
	start_date DATETIME, 
	end_date DATETIME, 
	duration DOUBLE, 
	hostname TEXT, 
	pid INTEGER, 
	reason TEXT, 
	rendered_fields TEXT, 
	rendered_map_index TEXT, 
	version_id INTEGER NOT NULL, 
	launch INTEGER NOT NULL, 
	interruptions INTEGER NOT NULL, 
	reschedules INTEGER NOT NULL, 
	wake_at DATETIME, 
	suspension TEXT, 
	result_length INTEGER, 
	skips TEXT, 
	note TEXT, 
	updated_at DATETIME NOT NULL, 
	CONSTRAINT task_instance_pk PRIMARY KEY (dag_run_id, serial), 
	CONSTRAINT task_instance_dag_run_id_fk FOREIGN KEY(dag_run_id) REFERENCES dag_run (id) ON DELETE CASCADE, 
	CONSTRAINT task_instance_task_id_dag_run_id_map_index_uq UNIQUE (task_id, dag_run_id, map_index)
);
INSERT INTO "task_instance" VALUES(1,0,'nightly','in_flight','sensor',-1,1,'deferred',0,'FileSensor','default_pool',1,'default',2,'2027-01-04 17:06:36.918570','2027-01-04 17:06:36.918570','2027-01-04 17:06:36.918570',NULL,NULL,'vm',11795,'waits for its trigger tradewind.operators.files.FileTrigger','{"filepath":"arrived","fs_conn_id":"fs_default"}',NULL,1,1,0,0,'2122-01-28 22:26:36.918730','gAAAAABrO9Gd16h8K5gTXWmt1N-KYY2l4LoyJjasluSbOnH-tiT2AomP-8bBz6uygdOQyeN7IHIMMx2C1nbhgLZH-wyRvZcHR4rqqjfdB5eUKTwUXNgOPMwOQNlWUjhXJSPshULx4mV745SYpv0kv_un0lCcxshM6iBniiZaliqoVrABRfJmYvRI1sCjQQV8dxv1jML-QxhcVGO9o0c9DB3lCLoTYQd91o7TBkybf2zGCmcPMd81-GuH4gFSZchDxyZ8TWj-IkzhrRCSEeKmSULxJg1O0VL5lyQXJLPPYZAVATyf3dEDI784FwYx_n-CIKEn-6TThYwjvtDxHPbD8gspQJUNyaVtFtlw7cyS9xwtPXHwEx3-kytMLAJbuC4V96eSb--MW6K4iZSabQoLCgJtP2pfDWJZGC4ng2QYqeZKxZvT6zqOuDx08gnNnR51B-uQGQxckjhK0KOryc4ZuG94uLuXqiYOUZG-lzqUkLR22a6sfsWMQhoCy88f3ynJi9qOp3i5gPPTA-a2WyvOxtFjBlyyrCZ6lQ==',NULL,NULL,NULL,'2027-01-04 17:06:37.007876');
INSERT INTO "task_instance" VALUES(1,1,'nightly','in_flight','flaky',-1,2,'up_for_retry',1,'_PythonDecoratedOperator','default_pool',1,'default',2,'2027-01-04 17:06:36.918570','2027-01-04 17:06:36.918570','2027-01-04 17:06:36.918570','2027-01-04 17:06:37.000196',0.081626,'vm',11796,'try 1 failed (AssertionError); the next is due at 2027-01-04 17:11:37 UTC','{"templates_dict":null,"op_args":[],"op_kwargs":{}}',NULL,1,1,0,0,'2027-01-04 17:11:37.000196',NULL,NULL,NULL,NULL,'2027-01-04 17:06:37.000196');
INSERT INTO "task_instance" VALUES(1,2,'nightly','in_flight','numbers',-1,1,'success',0,'_PythonDecoratedOperator','default_pool',1,'default',3,'2027-01-04 17:06:36.918570','2027-01-04 17:06:36.918570','2027-01-04 17:06:36.918570','2027-01-04 17:06:36.979585',0.061015,'vm',11790,NULL,'{"templates_dict":null,"op_args":[],"op_kwargs":{}}',NULL,1,1,0,0,NULL,NULL,3,NULL,NULL,'2027-01-04 17:06:36.979585');
INSERT INTO "task_instance" VALUES(1,3,'nightly','in_flight','double',0,1,'success',0,'_PythonDecoratedOperator','default_pool',1,'default',2,'2027-01-04 17:06:36.979585','2027-01-04 17:06:36.979585','2027-01-04 17:06:36.979585','2027-01-04 17:06:37.024911',0.045326,'vm',11798,NULL,'{"templates_dict":null,"op_args":[],"op_kwargs":{"number":1}}',NULL,1,1,0,0,NULL,NULL,1,NULL,NULL,'2027-01-04 17:06:37.024911');
INSERT INTO "task_instance" VALUES(1,4,'nightly','in_flight','total',-1,0,NULL,0,'_PythonDecoratedOperator','default_pool',1,'default',1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'waits for its upstream tasks (all_success): double, flaky, sensor',NULL,NULL,1,0,0,0,NULL,NULL,NULL,NULL,NULL,'2027-01-04 17:06:36.886336');
INSERT INTO "task_instance" VALUES(1,5,'nightly','in_flight','double',1,1,'running',0,'_PythonDecoratedOperator','default_pool',1,'default',2,'2027-01-04 17:06:36.979585','2027-01-04 17:06:36.979585','2027-01-04 17:06:36.979585',NULL,NULL,'vm',NULL,NULL,NULL,NULL,1,1,0,0,NULL,NULL,NULL,NULL,NULL,'2027-01-04 17:06:36.979585');
INSERT INTO "task_instance" VALUES(1,6,'nightly','in_flight','double',2,1,'success',0,'_PythonDecoratedOperator','default_pool',1,'default',2,'2027-01-04 17:06:36.979585','2027-01-04 17:06:36.979585','2027-01-04 17:06:36.979585','2027-01-04 17:06:37.045155',0.06557,'vm',11801,NULL,'{"templates_dict":null,"op_args":[],"op_kwargs":{"number":3}}',NULL,1,1,0,0,NULL,NULL,1,NULL,NULL,'2027-01-04 17:06:37.045155');
CREATE TABLE task_store (
	dag_run_id INTEGER NOT NULL, 
	serial INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	updated_at DATETIME, 
	expires_at DATETIME, 
	CONSTRAINT task_store_pk PRIMARY KEY (dag_run_id, serial, "key"), 
	CONSTRAINT task_store_dag_run_id_fk FOREIGN KEY(dag_run_id, serial) REFERENCES task_instance (dag_run_id, serial) ON DELETE CASCADE
);
CREATE TABLE task_usage (
	dag_run_id INTEGER NOT NULL, 
	serial INTEGER NOT NULL, 
	try_number INTEGER NOT NULL, 
	rows INTEGER, 
	bytes INTEGER, 
	cost DOUBLE, 
	CONSTRAINT task_usage_pk PRIMARY KEY (dag_run_id, serial, try_number), 
	CONSTRAINT task_usage_dag_run_id_fk FOREIGN KEY(dag_run_id, serial) REFERENCES task_instance (dag_run_id, serial) ON DELETE CASCADE
);
CREATE TABLE tradewind_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT tradewind_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "tradewind_version" VALUES('0001');
CREATE TABLE variable (
	"key" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	description TEXT, 
	CONSTRAINT variable_pk PRIMARY KEY ("key")
);
INSERT INTO "variable" VALUES('region','gAAAAABrO9GcDOw6YwtCuPGRi882FG--tV-JqNKz_oHuR7eC5QSMM-ZHNPHXiNMfEsa8vcN5FYKIVDVaImNDLnzEYQUAr4oi2w==',NULL);
CREATE TABLE xcom (
	dag_run_id INTEGER NOT NULL, 
	task_id TEXT NOT NULL, 
	map_index INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	dag_id TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	value TEXT NOT NULL, 
	timestamp DATETIME NOT NULL, 
	CONSTRAINT xcom_pk PRIMARY KEY (dag_run_id, task_id, map_index, "key"), 
	CONSTRAINT xcom_dag_run_id_fk FOREIGN KEY(dag_run_id) REFERENCES dag_run (id) ON DELETE CASCADE
);
INSERT INTO "xcom" VALUES(1,'numbers',-1,'return_value','nightly','in_flight','[1,2,3]','2027-01-04 17:06:36.979585');
INSERT INTO "xcom" VALUES(1,'double',0,'return_value','nightly','in_flight','2','2027-01-04 17:06:37.024911');
INSERT INTO "xcom" VALUES(1,'double',2,'return_value','nightly','in_flight','6','2027-01-04 17:06:37.045155');
CREATE INDEX asset_uri_ix ON asset (uri);
CREATE INDEX assignment_worker_id_ix ON assignment (worker_id) WHERE worker_id IS NOT NULL;
CREATE INDEX audit_event_at_ix ON audit_event (at);
CREATE INDEX audit_event_dag_id_id_ix ON audit_event (dag_id, id);
CREATE INDEX component_live_ix ON component (kind) WHERE ended_at IS NULL;
CREATE INDEX dag_file_ix ON dag (file);
CREATE INDEX dag_restricted_ix ON dag (dag_id) WHERE access_control IS NOT NULL;
CREATE INDEX instance_summary_dag_id_summary_id_ix ON instance_summary (dag_id, summary_id);
CREATE INDEX instance_summary_summary_id_ix ON instance_summary (summary_id);
CREATE INDEX login_attempt_account_ix ON login_attempt (account);
CREATE INDEX login_attempt_origin_ix ON login_attempt (origin);
CREATE INDEX asset_event_asset_id_timestamp_ix ON asset_event (asset_id, timestamp);
CREATE INDEX asset_event_source_dag_id_timestamp_ix ON asset_event (source_dag_id, timestamp);
CREATE INDEX asset_event_timestamp_ix ON asset_event (timestamp);
CREATE INDEX asset_use_by_value_ix ON asset_use ("by", value);
CREATE UNIQUE INDEX backfill_active_uq ON backfill (dag_id) WHERE completed_at IS NULL;
CREATE INDEX backfill_dag_id_ix ON backfill (dag_id);
CREATE INDEX dag_run_backfill_id_ix ON dag_run (backfill_id);
CREATE INDEX dag_run_dag_id_run_after_ix ON dag_run (dag_id, run_after);
CREATE INDEX dag_run_end_date_ix ON dag_run (end_date);
CREATE INDEX dag_run_logical_date_ix ON dag_run (logical_date);
CREATE INDEX dag_run_run_after_ix ON dag_run (run_after);
CREATE INDEX dag_run_start_date_ix ON dag_run (start_date);
CREATE INDEX dag_run_state_dag_id_ix ON dag_run (state, dag_id);
CREATE INDEX dag_run_summary_id_dag_id_ix ON dag_run (summary_id, dag_id);
CREATE INDEX dag_tag_name_ix ON dag_tag (name);
CREATE INDEX asset_delivery_dag_run_id_dag_id_ix ON asset_delivery (dag_run_id, dag_id);
CREATE INDEX asset_delivery_event_id_ix ON asset_delivery (event_id);
CREATE INDEX asset_event_alias_alias_ix ON asset_event_alias (alias);
CREATE INDEX hold_dag_run_id_ix ON hold (dag_run_id);
CREATE INDEX task_instance_dag_id_task_id_ix ON task_instance (dag_id, task_id);
CREATE INDEX xcom_dag_id_task_id_run_id_map_index_key_ix ON xcom (dag_id, task_id, run_id, map_index, "key");
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('component',2);
INSERT INTO "sqlite_sequence" VALUES('dag_version',2);
INSERT INTO "sqlite_sequence" VALUES('asset',2);
INSERT INTO "sqlite_sequence" VALUES('dag_run',1);
INSERT INTO "sqlite_sequence" VALUES('asset_event',1);
COMMIT;
