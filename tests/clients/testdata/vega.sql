-- Quoted fields with commas and doubled quotes.
CREATE TABLE airports (iata varchar(4) NOT NULL, name text, city text, state varchar(2), country text, latitude double precision, longitude double precision)
\copy airports FROM 'airports.csv' WITH (FORMAT csv, HEADER, NULL 'NA')
\copy (SELECT * FROM airports ORDER BY iata) TO STDOUT WITH (FORMAT csv, HEADER)
SELECT iata, name, city FROM airports WHERE name LIKE '%,%' OR name LIKE '%"%' OR city LIKE '%,%' ORDER BY iata
SELECT count(*), count(state), count(DISTINCT state), min(latitude), max(longitude) FROM airports
SELECT state, count(*) FROM airports GROUP BY state HAVING count(*) > 90 OR state IS NULL ORDER BY 2 DESC, 1
SELECT DISTINCT country FROM airports ORDER BY country DESC
SELECT iata, upper(city), length(name) FROM airports WHERE name ILIKE '%intl%' AND latitude BETWEEN 30 AND 45.5 ORDER BY latitude DESC, iata LIMIT 10 OFFSET 3
SELECT state, count(*) FROM airports WHERE state NOT IN ('TX', 'CA', 'AK') OR state IS NULL GROUP BY 1 ORDER BY 1 NULLS FIRST LIMIT 5

-- CRLF, empty fields and no last newline.
CREATE TABLE strikes (airport text, aircraft text, damage text, day date, operator text, state text, phase text, size text, species text, daytime text, cost_other int, cost_repair int, cost_total bigint, knots smallint)
\copy strikes FROM 'birdstrikes.csv' CSV HEADER
\copy (SELECT * FROM strikes ORDER BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14) TO STDOUT
SELECT count(*), count(knots), sum(knots), avg(knots), min(day), max(day), sum(cost_total), avg(cost_total) FROM strikes
SELECT phase, size, count(*), max(knots), avg(cost_repair) FROM strikes GROUP BY 1, 2 ORDER BY 1, 2
SELECT CASE WHEN knots IS NULL THEN 'unknown' WHEN knots < 120 THEN 'slow' ELSE 'fast' END AS speed, count(*), count(DISTINCT species) FROM strikes GROUP BY 1 ORDER BY speed
SELECT species, sum(cost_total) AS cost FROM strikes WHERE day >= '1995-01-01' AND damage <> 'None' GROUP BY species ORDER BY cost DESC, species LIMIT 8
SELECT extract(year FROM day) AS year, count(*), sum(CASE WHEN daytime = 'Night' THEN 1 ELSE 0 END) FROM strikes GROUP BY 1 ORDER BY 1
SELECT DISTINCT knots FROM strikes ORDER BY knots DESC LIMIT 5
SELECT knots / 50 * 50 AS band, count(*), max(day) - min(day) AS days FROM strikes GROUP BY 1 ORDER BY 1
SELECT count(*), sum(coalesce(knots, -1)), count(nullif(cost_total, 0)) FROM strikes WHERE NOT (knots > 200) OR cost_other + cost_repair <> cost_total
CREATE TABLE winds (longitude real, latitude real, direction smallint, category smallint, speed numeric(4,1))
\copy winds FROM 'windvectors.csv' CSV HEADER
SELECT category, count(*), min(longitude), max(latitude), sum(speed), round(avg(speed), 3) FROM winds GROUP BY category ORDER BY category

-- Dates and decimals.
CREATE TABLE weather (location text, date date, precipitation numeric(5,1), temp_max numeric(4,1), temp_min numeric(4,1), wind numeric(3,1), weather varchar(10))
\copy weather FROM 'weather.csv' WITH (FORMAT csv, HEADER match)
SELECT * FROM weather ORDER BY date, location
SELECT location, weather, count(*), sum(precipitation), avg(temp_max), min(temp_min), max(temp_max - temp_min) FROM weather GROUP BY 1, 2 ORDER BY 1, 2
SELECT date, temp_max * 9 / 5 + 32 AS fahrenheit, temp_max::int, wind::text || ' m/s' AS wind FROM weather WHERE location = 'Seattle' ORDER BY temp_max DESC, date LIMIT 7
SELECT count(*), sum(precipitation * wind), sum(abs(temp_min)) FROM weather WHERE date BETWEEN DATE '2013-12-01' AND DATE '2014-02-28' AND temp_min < -0.55
SELECT weather, count(*) FROM weather WHERE weather IN ('snow', 'fog') AND date + 30 > '2015-01-01' GROUP BY weather ORDER BY weather
CREATE TABLE sp500 (day date, open numeric(12,6), high numeric(12,6), low numeric(12,6), close numeric(12,6), adjusted double precision, volume bigint)
\copy sp500 FROM 'sp500-2000.csv' CSV HEADER
SELECT sum(close * volume), sum(close * volume) / sum(volume), avg(high - low), max(adjusted), avg(volume) FROM sp500
SELECT day, round((close - open) / open * 100, 2) AS percent, close::real, close::numeric(6,1) FROM sp500 ORDER BY (close - open) / open, day LIMIT 10

-- Timestamps, with a T and with slashes.
CREATE TABLE normals (at timestamp, pressure numeric(5,1), temperature numeric(3,1), wind real)
\copy normals FROM 'seattle-weather-hourly-normals.csv' CSV HEADER
SELECT date_trunc('month', at) AS month, count(*), avg(temperature), max(wind), min(at) FROM normals GROUP BY 1 ORDER BY 1
SELECT at::date, max(pressure) FROM normals WHERE at >= '2010-12-28 12:00' GROUP BY 1 ORDER BY 1
CREATE TABLE commits (at timestamp, count int)
\copy commits FROM 'github.csv' CSV HEADER
SELECT * FROM commits ORDER BY count DESC, at LIMIT 12

-- Leading zeros, and enough rows for several pages.
CREATE TABLE zips (zip varchar(5), latitude numeric(9,6), longitude numeric(9,6), city text, state text, county text)
\copy zips FROM 'zipcodes.csv' CSV HEADER
\copy (SELECT * FROM zips ORDER BY zip) TO STDOUT WITH (FORMAT csv, FORCE_QUOTE (city), DELIMITER ';')
SELECT * FROM zips WHERE zip IN ('00501', '10001', '99950') ORDER BY zip
SELECT state, count(DISTINCT county), count(DISTINCT city), min(zip::int), avg(latitude) FROM zips GROUP BY state ORDER BY state
SELECT substring(zip FROM 1 FOR 1) AS area, count(*) FROM zips WHERE city LIKE 'S_n %' GROUP BY 1 ORDER BY 1
CREATE TABLE counties (state text, county text, zips bigint, north numeric(9,6), large boolean)
INSERT INTO counties SELECT state, county, count(*), max(latitude), count(*) > 100 FROM zips GROUP BY state, county
SELECT large, count(*), sum(zips), min(north) FROM counties GROUP BY large ORDER BY large

-- The text format, with numbers such as .097.
CREATE TABLE unemployment (id int, rate numeric(4,3))
\copy unemployment FROM 'unemployment.tsv' WITH (HEADER)
SELECT id / 1000 AS state, avg(rate), max(rate) FROM unemployment GROUP BY 1 HAVING avg(rate) > 0.11 ORDER BY 1

-- Errors read the same, and a failed load leaves nothing.
CREATE TABLE riots (first_name text, last_name text, age int NOT NULL, gender text, race text, died date, address text, area text, type text, longitude float8, latitude float8)
!\copy riots FROM 'la-riots.csv' CSV
!\copy riots FROM 'airports.csv' CSV HEADER
!\copy commits FROM 'weather.csv' CSV HEADER
!\copy airports FROM 'zipcodes.csv' CSV HEADER
SELECT count(*) FROM riots
!SELECT 'é', nothing FROM zips
!SELECT city, count(*) FROM zips GROUP BY state
!SELECT sum(cost_total / cost_other) FROM strikes
!SELECT * FORM zips
DROP TABLE IF EXISTS riots, absent
!SELECT * FROM riots
