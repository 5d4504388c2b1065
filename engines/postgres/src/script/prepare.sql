-- Makes the composite types, and clears away what an earlier version has that this one lacks.
DO $prepare$
DECLARE
    extension oid := (SELECT oid FROM pg_catalog.pg_extension WHERE extname = {extension});
    type_names name[] := ARRAY(SELECT name FROM (VALUES {types}) wanted(name, members, types));
    kept oid[] := '{}';
    wanted record;
    old record;
    taken name;
BEGIN
    -- A built-in function or a keyword is found first, and would be used without a word.
    SELECT name INTO taken FROM pg_catalog.unnest(ARRAY[{names}]::name[]) name
    WHERE name IN (SELECT proname FROM pg_catalog.pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace)
       OR name IN (SELECT word::name FROM pg_catalog.pg_get_keywords() WHERE catcode IN ('C', 'R'));
    IF taken IS NOT NULL THEN
        RAISE 'PostgreSQL already has a function or a keyword named `%`; give yours another name, or a prefix with `Registry::prefixed`', taken;
    END IF;

    -- Tables and views may hold a type, so one of the same shape is kept. It takes the name that it
    -- would have in a new database, which is the one that a dump is restored into.
    FOR wanted IN SELECT * FROM (VALUES {types}) wanted(name, members, types) WHERE name IS NOT NULL LOOP
        SELECT t.oid, t.typname INTO old
        FROM pg_catalog.pg_type t JOIN pg_catalog.pg_depend d ON (d.classid, d.objid) = (t.tableoid, t.oid),
            LATERAL (SELECT pg_catalog.array_agg(attname ORDER BY attnum) members, pg_catalog.array_agg(atttypid ORDER BY attnum) types
                     FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid) own
        WHERE (d.refobjid, d.deptype) = (extension, 'e') AND t.oid <> ALL (kept)
            AND own.members = wanted.members AND own.types = wanted.types::regtype[]::oid[]
            AND (t.typname <> ALL (type_names)
                OR pg_catalog.rtrim(t.typname, '_0123456789') = pg_catalog.rtrim(wanted.name, '_0123456789'))
        ORDER BY t.typname <> wanted.name LIMIT 1;
        IF old.typname IS DISTINCT FROM wanted.name THEN
            FOR taken IN
                SELECT pg_catalog.left(t.typname, 48) || '_' || t.oid
                FROM pg_catalog.pg_type t JOIN pg_catalog.pg_depend d ON (d.classid, d.objid) = (t.tableoid, t.oid)
                WHERE (d.refobjid, d.deptype) = (extension, 'e') AND t.typname = wanted.name
            LOOP
                EXECUTE pg_catalog.format('ALTER TYPE %I RENAME TO %I', wanted.name, taken);
            END LOOP;
            IF old.oid IS NULL THEN
                EXECUTE pg_catalog.format('CREATE TYPE %I AS (%s)', wanted.name, (
                    SELECT pg_catalog.string_agg(pg_catalog.format('%I %s', wanted.members[place], wanted.types[place]), ', ' ORDER BY place)
                    FROM pg_catalog.generate_subscripts(wanted.members, 1) place));
            ELSE
                EXECUTE pg_catalog.format('ALTER TYPE %I RENAME TO %I', old.typname, wanted.name);
            END IF;
        END IF;
        kept := kept || pg_catalog.quote_ident(wanted.name)::regtype::oid;
    END LOOP;

    -- An overload that has gone stays while a view needs it, since the library serves any types.
    FOR old IN
        SELECT p.oid::regprocedure routine, listed.head IS NULL AND p.proname = ANY (ARRAY[{every_name}]::name[]) is_served
        FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_depend d ON (d.classid, d.objid) = (p.tableoid, p.oid)
            LEFT JOIN (VALUES {routines}) listed(head, kind, result) ON pg_catalog.to_regprocedure(listed.head)::oid = p.oid
        WHERE (d.refobjid, d.deptype) = (extension, 'e') AND 'internal'::regtype <> ALL (p.proargtypes::oid[])
            AND (p.prokind::text, p.prorettype) IS DISTINCT FROM (listed.kind, listed.result::regtype::oid)
    LOOP
        BEGIN
            EXECUTE pg_catalog.format('DROP ROUTINE %s', old.routine);
        EXCEPTION WHEN dependent_objects_still_exist THEN
            IF NOT old.is_served THEN RAISE; END IF;
        END;
    END LOOP;
    FOR old IN
        SELECT p.oid::regprocedure routine
        FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_depend d ON (d.classid, d.objid) = (p.tableoid, p.oid)
        WHERE (d.refobjid, d.deptype) = (extension, 'e') AND 'internal'::regtype = ANY (p.proargtypes::oid[])
            AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE (refclassid, refobjid) = (p.tableoid, p.oid))
    LOOP
        EXECUTE pg_catalog.format('DROP FUNCTION %s', old.routine);
    END LOOP;

    -- What has stayed now calls this version's library.
    FOR old IN
        SELECT pg_catalog.pg_get_functiondef(p.oid) definition, p.probin
        FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_depend d ON (d.classid, d.objid) = (p.tableoid, p.oid)
        WHERE (d.refobjid, d.deptype) = (extension, 'e') AND p.probin <> 'MODULE_PATHNAME'
    LOOP
        EXECUTE pg_catalog.replace(old.definition, pg_catalog.quote_literal(old.probin), pg_catalog.quote_literal('MODULE_PATHNAME'));
    END LOOP;

    -- A type that has gone is left to the database if anything holds it.
    FOR old IN
        SELECT t.oid::regtype own
        FROM pg_catalog.pg_type t JOIN pg_catalog.pg_depend d ON (d.classid, d.objid) = (t.tableoid, t.oid)
        WHERE (d.refobjid, d.deptype) = (extension, 'e') AND t.typtype = 'c' AND t.oid <> ALL (kept)
        ORDER BY t.oid DESC
    LOOP
        BEGIN
            EXECUTE pg_catalog.format('DROP TYPE %s', old.own);
        EXCEPTION WHEN dependent_objects_still_exist THEN
            EXECUTE pg_catalog.format('ALTER EXTENSION %I DROP TYPE %s', {extension}, old.own);
        END;
    END LOOP;
END $prepare$;
