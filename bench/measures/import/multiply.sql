-- Replaces each table that has rows of the instances with :copies copies of them, which differ in the end of each id.
-- Of Flowable's indexes, only those by which the importer finds rows are built again: the others would take minutes.
DO $$
DECLARE
  name text;
  columns text;
  indexes text[];
  statement text;
BEGIN
  SET LOCAL maintenance_work_mem = '512MB';
  FOREACH name IN ARRAY ARRAY['act_ru_execution', 'act_ru_actinst', 'act_ru_task', 'act_ru_variable',
      'act_ru_identitylink', 'act_hi_procinst', 'act_hi_taskinst', 'act_hi_varinst', 'act_hi_identitylink'] LOOP
    SELECT string_agg(
        CASE WHEN attname IN ('id_', 'proc_inst_id_', 'root_proc_inst_id_', 'parent_id_', 'execution_id_', 'task_id_')
          THEN format('(left(%1$s, 30) || copy)::varchar(64) AS %1$s', attname) ELSE attname::text END, ', ' ORDER BY attnum)
      INTO columns FROM pg_attribute WHERE attrelid = name::regclass AND attnum > 0 AND NOT attisdropped;
    SELECT array_agg(indexdef) INTO indexes FROM pg_indexes WHERE tablename = name
      AND (indexdef ~ '\((proc_inst_id_|root_proc_inst_id_|super_process_instance_id_|task_id_|scope_id_)[,)]'
        OR indexdef LIKE '%(id_)' AND name ~ 'execution|procinst|task|varinst');

    -- One copy after the other, so that the rows of an instance lie together, as Flowable writes them.
    EXECUTE format('CREATE UNLOGGED TABLE copies AS SELECT copied.* FROM generate_series(100001, 100000 + :copies) number,
        LATERAL (SELECT %s FROM %s, (SELECT number::text AS copy) suffix OFFSET 0) copied', columns, name);
    EXECUTE format('DROP TABLE %1$s CASCADE; ALTER TABLE copies RENAME TO %1$s', name);
    FOREACH statement IN ARRAY indexes LOOP
      EXECUTE statement;
    END LOOP;
  END LOOP;
END $$
