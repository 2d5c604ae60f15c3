-- Series that differ only in their metric, and began together, are bound in sheaves of up to 32. A
-- result adds one row to a sheaf, and so writes to one page of the index and not to one for each
-- metric. A sheaf never gains or loses a series.
CREATE SEQUENCE sheaf_ids;
ALTER TABLE series ADD sheaf bigint, ADD place smallint;
UPDATE series SET sheaf = bound.sheaf, place = bound.nth % 32 + 1 FROM (
  SELECT id, nth, min(id) OVER (PARTITION BY first, nth / 32) AS sheaf FROM (
    SELECT id, first_value(id) OVER alike AS first, row_number() OVER alike - 1 AS nth FROM series
    WINDOW alike AS (PARTITION BY case_id, device_id, cache, power_mode, origin, branch ORDER BY id)) s
  ) bound WHERE bound.id = series.id;
ALTER TABLE series ALTER sheaf SET NOT NULL, ALTER place SET NOT NULL;
SELECT setval('sheaf_ids', max(id)) FROM series;

-- The index can answer alone only for pages that a vacuum has seen, hence the frequent ones.
CREATE TABLE points (
  sheaf bigint NOT NULL,
  measured_at timestamptz NOT NULL,
  result_id bigint NOT NULL,
  -- By the series' place, with a null for one that the result lacks.
  numbers double precision[] NOT NULL
) WITH (autovacuum_vacuum_insert_scale_factor = 0, autovacuum_vacuum_insert_threshold = 10000);
INSERT INTO points
  SELECT sheaf, measured_at, result_id,
         ARRAY(SELECT numbers[array_position(places, place)] FROM generate_series(1, last) place)
  FROM (SELECT sheaf, measured_at, result_id, array_agg(place::integer) AS places,
               array_agg(value) AS numbers, max(place) AS last
        FROM series_points JOIN series ON id = series_id GROUP BY 1, 2, 3) known;
ALTER TABLE points ADD PRIMARY KEY (sheaf, measured_at, result_id) INCLUDE (numbers);

-- The table becomes a view, under the views that read it.
DO $$
DECLARE
  readers text := (
    SELECT string_agg(DISTINCT format('CREATE OR REPLACE VIEW %s AS %s', ev_class::regclass,
                                      pg_get_viewdef(ev_class)), ' ')
    FROM pg_depend JOIN pg_rewrite r ON r.oid = objid AND classid = 'pg_rewrite'::regclass
    WHERE (refclassid, refobjid) = ('pg_class'::regclass, 'series_points'::regclass));
BEGIN
  ALTER TABLE series_points RENAME TO single_points;
  CREATE VIEW series_points AS
    SELECT s.id AS series_id, p.measured_at, p.result_id, p.numbers[s.place] AS value
    FROM series s JOIN points p ON p.sheaf = s.sheaf WHERE p.numbers[s.place] IS NOT NULL;
  EXECUTE coalesce(readers, '');
  DROP TABLE single_points;
END $$;
ANALYZE series, points;

-- runs_of_bundle does its work.
DROP INDEX runs_by_bundle;
