CREATE ROLE catalogs_owner LOGIN CREATEDB CONNECTION LIMIT 5;
CREATE ROLE catalogs_readers;
GRANT catalogs_readers TO catalogs_owner;
