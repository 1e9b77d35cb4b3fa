BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE checks (
	number INTEGER NOT NULL,
	model_id TEXT NOT NULL,
	promise TEXT NOT NULL,
	report INTEGER NOT NULL,
	version INTEGER NOT NULL,
	at DOUBLE NOT NULL,
	position INTEGER,
	is_right BOOLEAN,
	disputed BOOLEAN NOT NULL,
	settled_by TEXT,
	PRIMARY KEY (number),
	FOREIGN KEY(settled_by) REFERENCES users (name),
	CONSTRAINT checks_in_order UNIQUE (model_id, promise, position)
);
INSERT INTO "checks" VALUES(1,'65e2e355f850','team',7,1,1.79908324436326479914e+09,1,1,0,NULL);
INSERT INTO "checks" VALUES(2,'65e2e355f850','topic',7,1,1.79908324436368966103e+09,1,0,1,NULL);
INSERT INTO "checks" VALUES(3,'65e2e355f850','auto',7,1,1.79908324437362122536e+09,1,0,0,NULL);
CREATE TABLE code_names (
	task TEXT NOT NULL,
	code TEXT NOT NULL,
	name TEXT NOT NULL,
	PRIMARY KEY (task, code)
);
INSERT INTO "code_names" VALUES('team','billing','');
INSERT INTO "code_names" VALUES('team','shipping','');
INSERT INTO "code_names" VALUES('team','technical','');
INSERT INTO "code_names" VALUES('topic','refund','');
INSERT INTO "code_names" VALUES('topic','late','');
INSERT INTO "code_names" VALUES('topic','invoice','');
INSERT INTO "code_names" VALUES('topic','crash','');
INSERT INTO "code_names" VALUES('topic','broken','');
INSERT INTO "code_names" VALUES('topic','login','');
INSERT INTO "code_names" VALUES('plan','monthly','');
INSERT INTO "code_names" VALUES('plan','yearly','');
CREATE TABLE codings (
	report INTEGER NOT NULL,
	revision INTEGER NOT NULL,
	version INTEGER NOT NULL,
	at DOUBLE NOT NULL,
	user TEXT NOT NULL,
	is_undo BOOLEAN NOT NULL,
	blind BOOLEAN NOT NULL,
	seconds DOUBLE,
	content JSON NOT NULL,
	PRIMARY KEY (report, revision),
	FOREIGN KEY(report) REFERENCES reports (number) ON DELETE CASCADE,
	FOREIGN KEY(user) REFERENCES users (name)
);
INSERT INTO "codings" VALUES(2,2,1,1.7990832443349723816e+09,'ann',0,0,NULL,'{"reportable":true,"codes":{"topic":["crash","ann",1799083244.334963,"65e2e355f850",true]}}');
INSERT INTO "codings" VALUES(3,2,1,1.79908324434322071079e+09,'ann',0,0,NULL,'{"reportable":false,"codes":{}}');
INSERT INTO "codings" VALUES(4,2,1,1.79908324434542942048e+09,'ann',0,0,NULL,'{"reportable":true,"codes":{"topic":["refund","ann",1799083244.3454218,"65e2e355f850",true]}}');
INSERT INTO "codings" VALUES(4,3,1,1.79908324435103797911e+09,'ann',1,0,NULL,'{"reportable":null,"codes":{}}');
INSERT INTO "codings" VALUES(7,2,1,1.79908324436144948007e+09,'ann',0,1,NULL,'{"reportable":true,"codes":{"team":["shipping","ann",1799083244.361438,"65e2e355f850",false],"topic":["crash","ann",1799083244.361438,"65e2e355f850",false],"plan":["(no code applies)","ann",1799083244.361438,"65e2e355f850",false]}}');
CREATE TABLE deployments (
	number INTEGER NOT NULL,
	model_id TEXT NOT NULL,
	fallback_id TEXT,
	at DOUBLE NOT NULL,
	reason TEXT NOT NULL,
	PRIMARY KEY (number),
	FOREIGN KEY(fallback_id) REFERENCES models (id),
	FOREIGN KEY(model_id) REFERENCES models (id)
);
INSERT INTO "deployments" VALUES(1,'65e2e355f850',NULL,1.79908324386169242862e+09,'The desk''s first model.');
CREATE TABLE erasures (
	digest TEXT NOT NULL,
	PRIMARY KEY (digest)
);
CREATE TABLE events (
	number INTEGER NOT NULL,
	at DOUBLE NOT NULL,
	user TEXT,
	what TEXT NOT NULL,
	PRIMARY KEY (number),
	FOREIGN KEY(user) REFERENCES users (name)
);
INSERT INTO "events" VALUES(1,1.79908324403567504877e+09,NULL,'Added the coder ann.');
INSERT INTO "events" VALUES(2,1.79908324404226565356e+09,NULL,'Added the coder bob.');
INSERT INTO "events" VALUES(3,1.79908324404308485981e+09,NULL,'Added the manager meg.');
INSERT INTO "events" VALUES(4,1.79908324411466670035e+09,NULL,'Added 1 reports: the model finished 0, and 1 need a person.');
INSERT INTO "events" VALUES(5,1.79908324416692399971e+09,NULL,'Added 3 reports: the model finished 0, and 3 need a person.');
INSERT INTO "events" VALUES(6,1.79908324423968362802e+09,NULL,'Added 2 reports: the model finished 2, and 0 need a person.');
INSERT INTO "events" VALUES(7,1.799083244325699091e+09,NULL,'Added 2 reports: the model finished 2, and 0 need a person.');
INSERT INTO "events" VALUES(8,1.7990832444085156918e+09,NULL,'Exported the codes of 8 reports.');
CREATE TABLE failed_sign_ins (
	number INTEGER NOT NULL,
	name_digest TEXT NOT NULL,
	address TEXT NOT NULL,
	at DOUBLE NOT NULL,
	PRIMARY KEY (number)
);
CREATE TABLE intake (
	day TEXT NOT NULL,
	laboratory TEXT NOT NULL,
	reports INTEGER NOT NULL,
	automated INTEGER NOT NULL,
	unfamiliar INTEGER NOT NULL,
	drifted INTEGER NOT NULL,
	PRIMARY KEY (day, laboratory)
);
INSERT INTO "intake" VALUES('2027-01-04','LAB',1,0,1,0);
INSERT INTO "intake" VALUES('2027-01-04','',7,4,1,0);
CREATE TABLE leases (
	report INTEGER NOT NULL,
	user TEXT NOT NULL,
	since DOUBLE NOT NULL,
	until DOUBLE NOT NULL,
	PRIMARY KEY (report),
	FOREIGN KEY(report) REFERENCES reports (number) ON DELETE CASCADE,
	FOREIGN KEY(user) REFERENCES users (name),
	UNIQUE (user)
);
CREATE TABLE messages (
	report INTEGER NOT NULL,
	digest TEXT NOT NULL,
	position INTEGER NOT NULL,
	content JSON,
	PRIMARY KEY (report, digest),
	FOREIGN KEY(report) REFERENCES reports (number) ON DELETE CASCADE
);
INSERT INTO "messages" VALUES(1,'116658b252519633183dd2b31cdde253',0,'[0,"m20240101","S1","Lab",["42","",["Quixote Alonso"]],"20231230","20240101","20240101",[["PATH","final",[[0,"PATH","22637-3","","1","final","FINAL DIAGNOSIS","","billing stored words",false]],false]]]');
CREATE TABLE models (
	id TEXT NOT NULL,
	description JSON NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "models" VALUES('65e2e355f850','{"id":"65e2e355f850","classes":{"team":["billing","shipping","technical"],"topic":["refund","late","invoice","crash","broken","login"],"plan":["monthly","yearly"]},"promises":{"team":0.97,"topic":0.97,"plan":0.97,"auto":0.97},"required":["team","topic","plan"],"columns":{},"synthetic":false,"screen_task":null}');
CREATE TABLE notes (
	number INTEGER NOT NULL,
	report INTEGER NOT NULL,
	at DOUBLE NOT NULL,
	user TEXT NOT NULL,
	kind TEXT NOT NULL,
	text TEXT NOT NULL,
	PRIMARY KEY (number),
	FOREIGN KEY(report) REFERENCES reports (number) ON DELETE CASCADE,
	FOREIGN KEY(user) REFERENCES users (name)
);
INSERT INTO "notes" VALUES(1,4,1.79908324435806894303e+09,'ann','question','Which?');
CREATE TABLE predictions (
	report INTEGER NOT NULL,
	revision INTEGER NOT NULL,
	version INTEGER NOT NULL,
	at DOUBLE NOT NULL,
	content JSON NOT NULL,
	PRIMARY KEY (report, revision),
	FOREIGN KEY(report) REFERENCES reports (number) ON DELETE CASCADE
);
INSERT INTO "predictions" VALUES(1,1,1,1.79908324409155511857e+09,'["65e2e355f850",{"team":"low confidence","topic":"unfamiliar","plan":"unfamiliar"},[["billing","technical","shipping"],["refund","invoice","crash"],["yearly","monthly",null]],[0.9999,0.2394,0.9998],false,false,{}]');
INSERT INTO "predictions" VALUES(2,1,1,1.79908324414513444899e+09,'["65e2e355f850",{"team":null,"topic":"low confidence","plan":"not applicable"},[["technical","billing","shipping"],["crash","login","refund"],["yearly","monthly",null]],[0.9999,0.4143,0.9998],false,false,{}]');
INSERT INTO "predictions" VALUES(3,1,1,1.79908324414513444899e+09,'["65e2e355f850",{"team":null,"topic":"low confidence","plan":null},[["billing","technical","shipping"],["refund","invoice","broken"],["yearly","monthly",null]],[0.9999,0.5374,0.9998],false,false,{}]');
INSERT INTO "predictions" VALUES(4,1,1,1.79908324414513444899e+09,'["65e2e355f850",{"team":null,"topic":"unfamiliar","plan":null},[["billing","technical","shipping"],["invoice","refund","broken"],["yearly","monthly",null]],[0.9999,0.4382,0.9998],false,false,{}]');
INSERT INTO "predictions" VALUES(5,1,1,1.79908324422428464884e+09,'["65e2e355f850",{"team":null,"topic":null,"plan":null},[["billing","shipping","technical"],["invoice","refund","late"],["monthly","yearly",null]],[0.9999,0.9987,0.9998],true,false,{}]');
INSERT INTO "predictions" VALUES(6,1,1,1.79908324422428464884e+09,'["65e2e355f850",{"team":null,"topic":null,"plan":"not applicable"},[["technical","shipping","billing"],["crash","login","refund"],["yearly","monthly",null]],[0.9999,0.9987,0.9998],true,false,{}]');
INSERT INTO "predictions" VALUES(7,1,1,1.79908324430138397221e+09,'["65e2e355f850",{"team":null,"topic":null,"plan":"not applicable"},[["shipping","technical","billing"],["late","broken","invoice"],["monthly","yearly",null]],[0.9999,0.9976,0.9998],true,false,{}]');
INSERT INTO "predictions" VALUES(8,1,1,1.79908324430138397221e+09,'["65e2e355f850",{"team":null,"topic":null,"plan":"not applicable"},[["technical","billing","shipping"],["login","crash","late"],["yearly","monthly",null]],[0.9999,0.9991,0.9998],true,false,{}]');
CREATE TABLE reads (
	number INTEGER NOT NULL,
	report INTEGER NOT NULL,
	user TEXT NOT NULL,
	at DOUBLE NOT NULL,
	PRIMARY KEY (number),
	FOREIGN KEY(user) REFERENCES users (name)
);
CREATE TABLE reports (
	number INTEGER NOT NULL,
	id TEXT NOT NULL,
	sent_id TEXT NOT NULL,
	patient TEXT NOT NULL,
	patient_key TEXT NOT NULL,
	authority TEXT NOT NULL,
	"case" TEXT NOT NULL,
	laboratory TEXT NOT NULL,
	date TEXT NOT NULL,
	day TEXT NOT NULL,
	received_at DOUBLE NOT NULL,
	changed_at DOUBLE NOT NULL,
	sampled BOOLEAN NOT NULL,
	version INTEGER NOT NULL,
	revision INTEGER NOT NULL,
	prediction INTEGER NOT NULL,
	coding INTEGER,
	model_id TEXT NOT NULL,
	state TEXT NOT NULL,
	queue TEXT,
	machine_codes TEXT NOT NULL,
	open_fields TEXT NOT NULL,
	PRIMARY KEY (number)
);
INSERT INTO "reports" VALUES(1,'S1','S1','42','42','','','LAB','20231230','2023-12-30',1.79908324409155511857e+09,1.79908324409155511857e+09,0,1,1,1,NULL,'65e2e355f850','open','ordinary','
','
team=low confidence
topic=unfamiliar
plan=unfamiliar
');
INSERT INTO "reports" VALUES(2,'100007','100007','','','','','','','2027-01-04',1.79908324414513444899e+09,1.7990832443353877068e+09,0,1,2,1,2,'65e2e355f850','coded',NULL,'
team=technical
','
topic=low confidence
');
INSERT INTO "reports" VALUES(3,'100011','100011','','','','','','','2027-01-04',1.79908324414513444899e+09,1.79908324434331250195e+09,0,1,2,1,2,'65e2e355f850','not reportable',NULL,'
','
topic=low confidence
');
INSERT INTO "reports" VALUES(4,'100013','100013','','','','','','','2027-01-04',1.79908324414513444899e+09,1.79908324435853266714e+09,0,1,3,1,3,'65e2e355f850','open','manager','
team=billing
plan=yearly
','
topic=unfamiliar
');
INSERT INTO "reports" VALUES(5,'100000','100000','','','','','','','2027-01-04',1.79908324422428464884e+09,1.79908324422428464884e+09,0,1,1,1,NULL,'65e2e355f850','auto',NULL,'
team=billing
topic=invoice
plan=monthly
','
');
INSERT INTO "reports" VALUES(6,'100001','100001','','','','','','','2027-01-04',1.79908324422428464884e+09,1.79908324422428464884e+09,0,1,1,1,NULL,'65e2e355f850','auto',NULL,'
team=technical
topic=crash
','
');
INSERT INTO "reports" VALUES(7,'100002','100002','','','','','','','2027-01-04',1.79908324430138397221e+09,1.799083244361571312e+09,1,1,2,1,2,'65e2e355f850','coded',NULL,'
','
');
INSERT INTO "reports" VALUES(8,'100003','100003','','','','','','','2027-01-04',1.79908324430138397221e+09,1.79908324430138397221e+09,1,1,1,1,NULL,'65e2e355f850','auto','blind','
team=technical
topic=login
','
');
CREATE TABLE settings (
	name TEXT NOT NULL,
	value JSON NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "settings" VALUES('salt','"843cc194957308c51c32e6bafed945c0"');
INSERT INTO "settings" VALUES('settings','{"audit_share":1,"keep_texts":null}');
INSERT INTO "settings" VALUES('names','[]');
INSERT INTO "settings" VALUES('last_report',8);
CREATE TABLE skips (
	report INTEGER NOT NULL,
	user TEXT NOT NULL,
	PRIMARY KEY (report, user),
	FOREIGN KEY(report) REFERENCES reports (number) ON DELETE CASCADE,
	FOREIGN KEY(user) REFERENCES users (name)
);
CREATE TABLE suspensions (
	number INTEGER NOT NULL,
	model_id TEXT NOT NULL,
	cause TEXT NOT NULL,
	promise TEXT NOT NULL,
	code TEXT,
	laboratory TEXT,
	evidence TEXT NOT NULL,
	first_report INTEGER NOT NULL,
	at DOUBLE NOT NULL,
	lifted_at DOUBLE,
	lifted_by TEXT,
	lifted_because TEXT,
	lifted_after INTEGER,
	PRIMARY KEY (number),
	FOREIGN KEY(lifted_by) REFERENCES users (name)
);
INSERT INTO "suspensions" VALUES(1,'65e2e355f850','audit','topic',NULL,NULL,'An example.',6,1.79908324438158488279e+09,NULL,NULL,NULL,NULL);
CREATE TABLE texts (
	report INTEGER NOT NULL,
	version INTEGER NOT NULL,
	at DOUBLE NOT NULL,
	digest TEXT NOT NULL,
	text TEXT,
	PRIMARY KEY (report, version),
	FOREIGN KEY(report) REFERENCES reports (number) ON DELETE CASCADE
);
INSERT INTO "texts" VALUES(1,1,1.79908324409155511857e+09,'a33b38cfd16ba298ca773a4cbff729c9','FINAL DIAGNOSIS:
billing stored words');
INSERT INTO "texts" VALUES(2,1,1.79908324414513444899e+09,'5cba3b3c313a9c167fbd5f6f6e17f198','ban telt technical milt lora lox kolt kopo');
INSERT INTO "texts" VALUES(3,1,1.79908324414513444899e+09,'df962b0e7977070fbc893bf705db1c7e','billing tex yearly mix bapo kon ten sult');
INSERT INTO "texts" VALUES(4,1,1.79908324414513444899e+09,'5f38d64e817fe2a06a915fd606fe88b8','yearly sult bara tex lox min billing kon kolt balt bax kora sult lolt sux');
INSERT INTO "texts" VALUES(5,1,1.79908324422428464884e+09,'819af358a2a0770a26798ca2f29484af','lora sux mira sult ten mipo mipo tepo billing kora mira monthly tex kolt invoice receipt telt');
INSERT INTO "texts" VALUES(6,1,1.79908324422428464884e+09,'11b230aa7442701907dc55f61f2c282e','telt lox freezes sux lolt technical lolt milt bax tera lolt crash');
INSERT INTO "texts" VALUES(7,1,1.79908324430138397221e+09,'e2aeb71476e231f482598c7a9071bcbd','tera mira kon delayed mix shipping tex milt ten tex mira sun sun sura kolt late');
INSERT INTO "texts" VALUES(8,1,1.79908324430138397221e+09,'e913c0f6506e1280e5741e0d87472416','locked login kox sura sun technical ban lox telt tepo tex lora mix tepo');
CREATE TABLE tokens (
	digest TEXT NOT NULL,
	kind TEXT NOT NULL,
	user TEXT NOT NULL,
	issued_at DOUBLE NOT NULL,
	used_at DOUBLE NOT NULL,
	search JSON,
	queue_filter JSON,
	PRIMARY KEY (digest),
	FOREIGN KEY(user) REFERENCES users (name)
);
CREATE TABLE users (
	name TEXT NOT NULL,
	role TEXT NOT NULL,
	password_hash TEXT,
	active BOOLEAN NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "users" VALUES('ann','coder',NULL,1);
INSERT INTO "users" VALUES('bob','coder',NULL,1);
INSERT INTO "users" VALUES('meg','manager',NULL,1);
CREATE INDEX reports_by_case ON reports ("case") WHERE "case" > '';
CREATE INDEX reports_by_id ON reports (sent_id);
CREATE INDEX reports_by_patient ON reports (patient_key);
CREATE INDEX reports_by_queue ON reports (queue, received_at, number);
CREATE INDEX reports_by_state ON reports (state, sampled);
CREATE INDEX checks_by_outcome ON checks (model_id, promise, is_right, position);
CREATE INDEX checks_in_dispute ON checks (disputed, report);
CREATE INDEX ix_checks_report ON checks (report);
CREATE INDEX codings_by_time ON codings (at);
CREATE INDEX codings_by_user ON codings (user, at);
CREATE INDEX ix_notes_report ON notes (report);
CREATE INDEX ix_reads_report ON reads (report);
CREATE INDEX ix_reads_user ON reads (user);
CREATE TRIGGER predictions_are_history BEFORE UPDATE ON predictions BEGIN SELECT RAISE(ABORT, 'history is never overwritten'); END;
CREATE TRIGGER codings_are_history BEFORE UPDATE ON codings BEGIN SELECT RAISE(ABORT, 'history is never overwritten'); END;
CREATE TRIGGER notes_are_history BEFORE UPDATE ON notes BEGIN SELECT RAISE(ABORT, 'history is never overwritten'); END;
CREATE TRIGGER reads_are_history BEFORE UPDATE ON reads BEGIN SELECT RAISE(ABORT, 'history is never overwritten'); END;
COMMIT;
