BEGIN TRANSACTION;
CREATE TABLE audit (
        number INTEGER PRIMARY KEY AUTOINCREMENT, time DOUBLE PRECISION NOT NULL, principal TEXT NOT NULL, event TEXT NOT NULL,
        details TEXT NOT NULL
    );
CREATE TABLE changes (
        number INTEGER PRIMARY KEY AUTOINCREMENT, store TEXT NOT NULL, time DOUBLE PRECISION NOT NULL, operation TEXT NOT NULL,
        principal TEXT NOT NULL, status TEXT NOT NULL, undone INTEGER NOT NULL, details TEXT NOT NULL
    , extra_details TEXT NOT NULL DEFAULT '{}');
INSERT INTO "changes" VALUES(1,'',1.79877504273991870877e+09,'write','','applied',0,'{"created": [], "vacated": [], "undoes": []}','{"left_alone": {}, "renames": []}');
INSERT INTO "changes" VALUES(2,'',1.79877504274452781679e+09,'write','','applied',0,'{"created": [], "vacated": [], "undoes": []}','{"left_alone": {}, "renames": []}');
INSERT INTO "changes" VALUES(3,'',1.7987750427508063316e+09,'write','','applied',0,'{"created": [], "vacated": [], "undoes": []}','{"left_alone": {}, "renames": []}');
INSERT INTO "changes" VALUES(4,'',1.79877504275980663298e+09,'write','','applied',0,'{"created": [], "vacated": [], "undoes": []}','{"left_alone": {}, "renames": []}');
INSERT INTO "changes" VALUES(5,'',1.79877504276343059544e+09,'write','','applied',0,'{"created": [], "vacated": [], "undoes": []}','{"left_alone": {}, "renames": []}');
INSERT INTO "changes" VALUES(6,'',1.79877504276789021496e+09,'write','','applied',0,'{"created": [], "vacated": [], "undoes": []}','{"left_alone": {}, "renames": []}');
INSERT INTO "changes" VALUES(7,'',1.79877504277157521245e+09,'edit','','applied',0,'{"created": [], "vacated": [], "undoes": []}','{"left_alone": {}, "renames": []}');
INSERT INTO "changes" VALUES(8,'',1.79877504278255105022e+09,'move','','applied',0,'{"created": [], "vacated": [], "undoes": []}','{"left_alone": {}, "renames": []}');
INSERT INTO "changes" VALUES(9,'',1.79877504279342222215e+09,'edit','','applied',1,'{"created": [], "vacated": [], "undoes": []}','{"left_alone": {}, "renames": []}');
INSERT INTO "changes" VALUES(10,'',1.79877504279860186576e+09,'undo','','applied',0,'{"created": [], "vacated": [], "undoes": [9]}','{"left_alone": {}, "renames": []}');
INSERT INTO "changes" VALUES(11,'',1.79877504280910134309e+09,'delete','','applied',0,'{"created": [], "vacated": [], "undoes": []}','{"left_alone": {}, "renames": []}');
CREATE TABLE copied_stores (
        number INTEGER PRIMARY KEY AUTOINCREMENT, location TEXT NOT NULL UNIQUE, revision BIGINT NOT NULL, upkeep DOUBLE PRECISION NOT NULL,
        exclusions TEXT NOT NULL, last_change BIGINT NOT NULL
    );
CREATE TABLE copies (
        store BIGINT NOT NULL, path TEXT NOT NULL, stamp TEXT NOT NULL, version TEXT NOT NULL,
        attributes TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (store, path)
    );
CREATE TABLE files (
        path TEXT PRIMARY KEY, folded TEXT NOT NULL, version TEXT NOT NULL, size BIGINT NOT NULL,
        modified DOUBLE PRECISION NOT NULL, data BLOB NOT NULL
    );
INSERT INTO "files" VALUES('Food/Broth.md','food/broth.md','2f8c2e5a666665efd82f',7,1.79877504274039530757e+09,X'2320536F75700A');
INSERT INTO "files" VALUES('Menu.md','menu.md','0b6a0d499b21dfd4d9cf',28,1.79877504278290796272e+09,X'536565205B5B42726F74685D5D2E0D0A427265616420746F6F2E0D0A');
INSERT INTO "files" VALUES('Log.md','log.md','2c8b08da5ce60398e1f1',4,1.79877504276009392734e+09,X'6F6E650A');
INSERT INTO "files" VALUES('Tea.md','tea.md','b49c876df8b640bda8d6',4,1.79877504279875278471e+09,X'7465610A');
INSERT INTO "files" VALUES('New.md','new.md','7aa7a5359173d05b63cf',4,1.79877504276817059515e+09,X'6E65770A');
CREATE TABLE files_format (version INTEGER NOT NULL);
INSERT INTO "files_format" VALUES(1);
CREATE TABLE files_log (number BIGINT PRIMARY KEY, nonce BIGINT NOT NULL, path TEXT NOT NULL);
INSERT INTO "files_log" VALUES(1,1669935441353444643,'');
INSERT INTO "files_log" VALUES(2,788403989614068661,'Soup.md');
INSERT INTO "files_log" VALUES(3,6078204198493598493,'Menu.md');
INSERT INTO "files_log" VALUES(4,5017968250222757717,'Old.md');
INSERT INTO "files_log" VALUES(5,5326804829134092431,'Log.md');
INSERT INTO "files_log" VALUES(6,8522007775648188952,'Tea.md');
INSERT INTO "files_log" VALUES(7,349459340875338505,'New.md');
INSERT INTO "files_log" VALUES(8,7055783933370589339,'Menu.md');
INSERT INTO "files_log" VALUES(9,8125365320583876521,'Soup.md');
INSERT INTO "files_log" VALUES(10,6434741542922466008,'Food/Broth.md');
INSERT INTO "files_log" VALUES(11,1201250762466381518,'Menu.md');
INSERT INTO "files_log" VALUES(12,1463604713898038456,'Tea.md');
INSERT INTO "files_log" VALUES(13,7748093731581524792,'Tea.md');
INSERT INTO "files_log" VALUES(14,6364897441925300933,'Old.md');
CREATE TABLE format (version INTEGER NOT NULL);
INSERT INTO "format" VALUES(1);
INSERT INTO "format" VALUES(2);
CREATE TABLE records (
        kind TEXT NOT NULL, key TEXT NOT NULL, principal TEXT NOT NULL, revision BIGINT NOT NULL,
        expires DOUBLE PRECISION, value BLOB NOT NULL, PRIMARY KEY (kind, key)
    );
INSERT INTO "records" VALUES('clock','','',1,NULL,X'5B313739383737353034322E373232333735392C206E756C6C5D');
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
INSERT INTO "steps" VALUES(11,0,'Old.md',NULL,'{"modified": 1798775042.7510111}',X'7801CBCF49E1020003D6014A',NULL);
CREATE TABLE vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL);
CREATE INDEX changes_by_status ON changes (store, status);
CREATE INDEX changes_by_time ON changes (store, time);
CREATE INDEX steps_by_path ON steps (path);
CREATE INDEX steps_by_origin ON steps (origin);
CREATE INDEX copies_with_stamps ON copies (store, path, stamp)
    ;
CREATE INDEX files_by_folded ON files (folded);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('changes',11);
COMMIT;
