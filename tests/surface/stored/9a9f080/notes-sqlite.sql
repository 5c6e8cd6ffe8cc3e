BEGIN TRANSACTION;
CREATE TABLE audit (
        number INTEGER PRIMARY KEY AUTOINCREMENT, time DOUBLE PRECISION NOT NULL, principal TEXT NOT NULL, event TEXT NOT NULL,
        details TEXT NOT NULL
    );
CREATE TABLE changes (
        number INTEGER PRIMARY KEY AUTOINCREMENT, store TEXT NOT NULL, time DOUBLE PRECISION NOT NULL, operation TEXT NOT NULL,
        principal TEXT NOT NULL, status TEXT NOT NULL, undone INTEGER NOT NULL, details TEXT NOT NULL
    );
INSERT INTO "changes" VALUES(1,'',1.79821475563243079187e+09,'write','','applied',0,'{"created": [], "vacated": [], "undoes": []}');
INSERT INTO "changes" VALUES(2,'',1.7982147556405785084e+09,'write','','applied',0,'{"created": [], "vacated": [], "undoes": []}');
INSERT INTO "changes" VALUES(3,'',1.79821475565126419069e+09,'write','','applied',0,'{"created": [], "vacated": [], "undoes": []}');
INSERT INTO "changes" VALUES(4,'',1.79821475565766501422e+09,'write','','applied',0,'{"created": [], "vacated": [], "undoes": []}');
INSERT INTO "changes" VALUES(5,'',1.79821475566310381892e+09,'write','','applied',0,'{"created": [], "vacated": [], "undoes": []}');
INSERT INTO "changes" VALUES(6,'',1.79821475567290568354e+09,'write','','applied',0,'{"created": [], "vacated": [], "undoes": []}');
INSERT INTO "changes" VALUES(7,'',1.79821475568107771872e+09,'edit','','applied',0,'{"created": [], "vacated": [], "undoes": []}');
INSERT INTO "changes" VALUES(8,'',1.79821475568920779225e+09,'move','','applied',0,'{"created": [], "vacated": [], "undoes": []}');
INSERT INTO "changes" VALUES(9,'',1.79821475569648528101e+09,'edit','','applied',1,'{"created": [], "vacated": [], "undoes": []}');
INSERT INTO "changes" VALUES(10,'',1.79821475570310473444e+09,'undo','','applied',0,'{"created": [], "vacated": [], "undoes": [9]}');
INSERT INTO "changes" VALUES(11,'',1.79821475571200108524e+09,'delete','','applied',0,'{"created": [], "vacated": [], "undoes": []}');
CREATE TABLE files (
        path TEXT PRIMARY KEY, folded TEXT NOT NULL, version TEXT NOT NULL, size BIGINT NOT NULL,
        modified DOUBLE PRECISION NOT NULL, data BLOB NOT NULL
    );
INSERT INTO "files" VALUES('Food/Broth.md','food/broth.md','2f8c2e5a666665efd82f',7,1.79821475563372159007e+09,X'2320536F75700A');
INSERT INTO "files" VALUES('Menu.md','menu.md','0b6a0d499b21dfd4d9cf',28,1.7982147556898283959e+09,X'536565205B5B42726F74685D5D2E0D0A427265616420746F6F2E0D0A');
INSERT INTO "files" VALUES('Log.md','log.md','2c8b08da5ce60398e1f1',4,1.79821475565799212452e+09,X'6F6E650A');
INSERT INTO "files" VALUES('Tea.md','tea.md','b49c876df8b640bda8d6',4,1.79821475570337748527e+09,X'7465610A');
INSERT INTO "files" VALUES('New.md','new.md','7aa7a5359173d05b63cf',4,1.79821475567323517796e+09,X'6E65770A');
CREATE TABLE files_format (version INTEGER NOT NULL);
INSERT INTO "files_format" VALUES(1);
CREATE TABLE files_log (number BIGINT PRIMARY KEY, nonce BIGINT NOT NULL, path TEXT NOT NULL);
INSERT INTO "files_log" VALUES(1,2057354211375735611,'');
INSERT INTO "files_log" VALUES(2,4706390433152831752,'Soup.md');
INSERT INTO "files_log" VALUES(3,388681065861375697,'Menu.md');
INSERT INTO "files_log" VALUES(4,3366470306909442666,'Old.md');
INSERT INTO "files_log" VALUES(5,7187540450388840126,'Log.md');
INSERT INTO "files_log" VALUES(6,1754090007561631685,'Tea.md');
INSERT INTO "files_log" VALUES(7,1159336323640546202,'New.md');
INSERT INTO "files_log" VALUES(8,2189740602790233949,'Menu.md');
INSERT INTO "files_log" VALUES(9,1477493594188053892,'Soup.md');
INSERT INTO "files_log" VALUES(10,1984172478672576766,'Food/Broth.md');
INSERT INTO "files_log" VALUES(11,8665267035855368927,'Menu.md');
INSERT INTO "files_log" VALUES(12,6898747418316824048,'Tea.md');
INSERT INTO "files_log" VALUES(13,1818359502940994047,'Tea.md');
INSERT INTO "files_log" VALUES(14,8139577324732452045,'Old.md');
CREATE TABLE format (version INTEGER NOT NULL);
INSERT INTO "format" VALUES(1);
CREATE TABLE records (
        kind TEXT NOT NULL, key TEXT NOT NULL, principal TEXT NOT NULL, revision BIGINT NOT NULL,
        expires DOUBLE PRECISION, value BLOB NOT NULL, PRIMARY KEY (kind, key)
    );
CREATE TABLE steps (
        change BIGINT NOT NULL, position INTEGER NOT NULL, path TEXT NOT NULL, origin TEXT,
        attributes TEXT, before BLOB, after BLOB, PRIMARY KEY (change, position)
    );
INSERT INTO "steps" VALUES(1,0,'Soup.md',NULL,'null',NULL,X'7801535608CE2F2DE00200076001F5');
INSERT INTO "steps" VALUES(2,0,'Menu.md',NULL,'null',NULL,X'78010B4E4D55888E0ECE2F2D888DD5E3E5020028B3049A');
INSERT INTO "steps" VALUES(3,0,'Old.md',NULL,'null',NULL,X'7801CBCF49E1020003D6014A');
INSERT INTO "steps" VALUES(4,0,'Log.md',NULL,'null',NULL,X'7801CBCF4BE5020003DE014D');
INSERT INTO "steps" VALUES(5,0,'Tea.md',NULL,'null',NULL,X'78012B494DE4020003CF0145');
INSERT INTO "steps" VALUES(6,0,'New.md',NULL,'null',NULL,X'7801CB4B2DE7020003E30155');
INSERT INTO "steps" VALUES(7,0,'Menu.md',NULL,'null',X'78010B4E4D55888E0ECE2F2D888DD5E3E5020028B3049A',X'78010B4E4D55888E0ECE2F2D888DD5E3E5722A4A4D4C5128C9CF07B2017A91082F');
INSERT INTO "steps" VALUES(8,0,'Food/Broth.md','Soup.md','null',NULL,NULL);
INSERT INTO "steps" VALUES(8,1,'Menu.md',NULL,'null',X'78010B4E4D55888E0ECE2F2D888DD5E3E5722A4A4D4C5128C9CF07B2017A91082F',X'78010B4E4D55888E762ACA2FC9888DD5E3E5722A4A4D4C5128C9CF07B20184190887');
INSERT INTO "steps" VALUES(9,0,'Tea.md',NULL,'null',X'78012B494DE4020003CF0145',X'78012B494DE44A54C8CD2C2E49CC4EE50200244104BE');
INSERT INTO "steps" VALUES(10,0,'Tea.md',NULL,'null',X'78012B494DE44A54C8CD2C2E49CC4EE50200244104BE',X'78012B494DE4020003CF0145');
INSERT INTO "steps" VALUES(11,0,'Old.md',NULL,'{"modified": 1798214755.6518612}',X'7801CBCF49E1020003D6014A',NULL);
CREATE TABLE vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL);
CREATE INDEX changes_by_status ON changes (store, status);
CREATE INDEX changes_by_time ON changes (store, time);
CREATE INDEX steps_by_path ON steps (path);
CREATE INDEX steps_by_origin ON steps (origin);
CREATE INDEX files_by_folded ON files (folded);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('changes',11);
COMMIT;
