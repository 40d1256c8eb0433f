-- A memory store of format version 1, with its full-text index as SQLite wrote it.
BEGIN;
CREATE TABLE about (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE headers (xml TEXT UNIQUE);
CREATE TABLE entries (id INTEGER PRIMARY KEY, digest INTEGER UNIQUE, date TEXT, position INTEGER, source TEXT, target TEXT, unit TEXT);
CREATE TABLE sources (id INTEGER PRIMARY KEY, digest INTEGER UNIQUE, text TEXT, is_paragraph INTEGER);
CREATE TABLE sentences (entry INTEGER, sentence INTEGER, source TEXT, target TEXT, UNIQUE (entry, sentence));
CREATE TABLE keys (key INTEGER, entry INTEGER, sentence INTEGER, text INTEGER, PRIMARY KEY (key, entry, sentence)) WITHOUT ROWID;
CREATE TABLE frequencies (word TEXT PRIMARY KEY, entries INTEGER) WITHOUT ROWID;
CREATE VIRTUAL TABLE terms USING fts5(text, content='', detail=none, columnsize=0, tokenize=ascii);
REPLACE INTO about VALUES ('date','20210101T000000Z');
REPLACE INTO about VALUES ('entries',2);
REPLACE INTO about VALUES ('format','dynfact memory store');
REPLACE INTO about VALUES ('position',2);
REPLACE INTO about VALUES ('serial',4);
REPLACE INTO about VALUES ('source_lang','en');
REPLACE INTO about VALUES ('target_lang','de');
REPLACE INTO about VALUES ('version',1);
REPLACE INTO headers VALUES ('<tmx version="1.4" xmlns:x="urn:x"><header creationid="Cy" srclang="en"><note>Ours</note></header></tmx>');
REPLACE INTO entries VALUES (1,-8554928256572731294,'20210101T000000Z',1,char(1) || '["Open the ", ["<b>", "open", "#1"], "red", ["</b>", "close", "#1"], " door. Then ", ["%s", "word", "#2"], " leaves."]',char(1) || '["Öffne die ", ["<b>", "open", "#1"], "rote", ["</b>", "close", "#1"], " Tür. Dann geht ", ["%s", "word", "#2"], "."]','<tu tuid="7" creationdate="20200101T000000Z" creationid="Åsa" x:state="final">
  <note>Asked the client &amp; waited</note><prop type="x-job">42</prop>
  <tuv xml:lang="en-GB"><seg>Open the <bpt i="1" x="1">&lt;b></bpt>red<ept i="1">&lt;/b></ept> door. Then <ph x="2">%s</ph> leaves.</seg></tuv>
  <tuv xml:lang="fr"><seg><![CDATA[Ouvrez </tu> la porte.]]></seg></tuv>
  <tuv xml:lang="de-AT" changedate="20210101T000000Z" changeid="Bo"><seg>Öffne die <bpt i="5" x="1">&lt;b></bpt>rote<ept i="5">&lt;/b></ept> Tür. Dann geht <ph x="2">%s</ph>.</seg></tuv>
</tu>');
REPLACE INTO entries VALUES (2,7033828861453878717,'20210101T000000Z',2,'Go home.','Geh heim.','');
REPLACE INTO sources VALUES (8589934596,-4483855729980775588,'Go home.',0);
REPLACE INTO sources VALUES (12884901891,8972038399416203298,'Then %s leaves.',0);
REPLACE INTO sources VALUES (17179869186,-2222701141544995402,'Open the red door.',0);
REPLACE INTO sources VALUES (30064771073,-7366672463940137365,'Open the red door. Then %s leaves.',1);
REPLACE INTO sentences VALUES (1,1,char(1) || '["Open the ", ["<b>", "open", "#1"], "red", ["</b>", "close", "#1"], " door."]',char(1) || '["Öffne die ", ["<b>", "open", "#1"], "rote", ["</b>", "close", "#1"], " Tür."]');
REPLACE INTO sentences VALUES (1,2,char(1) || '["Then ", ["%s", "word", "#2"], " leaves."]',char(1) || '["Dann geht ", ["%s", "word", "#2"], "."]');
REPLACE INTO keys VALUES (-6362160221318293859,1,2,8972038399416203298);
REPLACE INTO keys VALUES (-5327219118785145815,1,0,-7366672463940137365);
REPLACE INTO keys VALUES (-479920096111294710,2,0,-4483855729980775588);
REPLACE INTO keys VALUES (1566145762301273081,1,1,-2222701141544995402);
REPLACE INTO keys VALUES (6520846019620836761,1,0,-7366672463940137365);
REPLACE INTO keys VALUES (7536122883675021906,1,2,8972038399416203298);
REPLACE INTO frequencies VALUES ('door',1);
REPLACE INTO frequencies VALUES ('go',1);
REPLACE INTO frequencies VALUES ('home',1);
REPLACE INTO frequencies VALUES ('leaves',1);
REPLACE INTO frequencies VALUES ('open',1);
REPLACE INTO frequencies VALUES ('red',1);
REPLACE INTO frequencies VALUES ('s',1);
REPLACE INTO frequencies VALUES ('the',1);
REPLACE INTO frequencies VALUES ('then',1);
REPLACE INTO terms_data VALUES (1,X'0424');
REPLACE INTO terms_data VALUES (10,X'000000010101010001010101');
REPLACE INTO terms_data VALUES (137438953473,X'000001370530646F6F72C080808002AFFFFFFF7F0502C2B7C08080800207047468656EF0808080010102676FA0808080040306C2B7686F6D65A0808080040104686F6D65A0808080040502C2B7A08080800401066C6561766573B080808003BFFFFFFF7E0702C2B7B080808003BFFFFFFF7E01046F70656EC080808002AFFFFFFF7F0505C2B7746865C080808002AFFFFFFF7F0103726564C080808002AFFFFFFF7F0406C2B7646F6F72C080808002AFFFFFFF7F010173B080808003BFFFFFFF7E0208C2B76C6561766573B080808003BFFFFFFF7E0103746865C080808002AFFFFFFF7F04016EB080808003BFFFFFFF7E0503C2B773B080808003BFFFFFFF7E0405C2B7726564C080808002AFFFFFFF7F0104C2B7676FA08080800403046F70656EC080808002AFFFFFFF7F03047468656EB0808080030410090B090D0B09120E10110F120D140F0D0F110B10');
REPLACE INTO terms_idx VALUES (1,X'',2);
REPLACE INTO terms_config VALUES ('hashsize',64000000);
REPLACE INTO terms_config VALUES ('version',4);
COMMIT;
