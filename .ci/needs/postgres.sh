# PostgreSQL on loopback, with a throw-away cluster. It refuses to run as root.
debian postgresql
postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
postgres_dir=$(mktemp -d)
postgres_port=$(free_port)
postgres_as=()
if ((EUID == 0)); then
    chown postgres "$postgres_dir"
    postgres_as=(runuser -u postgres --)
fi
postgres_ctl=(env -C / "${postgres_as[@]}" "$postgres_bin/pg_ctl" --silent -D "$postgres_dir/data")
"${postgres_ctl[@]}" init -o '--auth=trust --username=goosy --encoding=UTF8 --no-sync'
at_exit "${postgres_ctl[*]} stop --mode=immediate; rm -rf '$postgres_dir'"
"${postgres_ctl[@]}" start --log="$postgres_dir/log" \
    -o "-h 127.0.0.1 -p $postgres_port -k '' -c fsync=off -c max_connections=300"
export GOOSY_TEST_DATABASE_URL="postgres://goosy@127.0.0.1:$postgres_port/postgres"
