# SeaweedFS, as an S3 server on loopback that checks signatures.
conda_forge seaweedfs 4.18
s3_dir=$(mktemp -d)
s3_port=$(free_port)
export GOOSY_TEST_S3_URL="http://127.0.0.1:$s3_port" GOOSY_TEST_S3_KEY=$SRANDOM$SRANDOM
AWS_ACCESS_KEY_ID=goosy AWS_SECRET_ACCESS_KEY=$GOOSY_TEST_S3_KEY \
    "$TOOLS/seaweedfs/bin/weed" server -dir="$s3_dir" -ip=127.0.0.1 -master.telemetry=false \
    -master.port="$(free_port)" -master.port.grpc="$(free_port)" -master.peers=none \
    -master.volumeSizeLimitMB=64 -volume.max=64 \
    -volume.port="$(free_port)" -volume.port.grpc="$(free_port)" \
    -filer.port="$(free_port)" -filer.port.grpc="$(free_port)" -filer.localSocket="$s3_dir/filer" \
    -s3 -s3.port="$s3_port" -s3.port.grpc="$(free_port)" -s3.port.iceberg=0 \
    -s3.localSocket="$s3_dir/s3" >"$s3_dir/log" 2>&1 &
at_exit "kill -9 $!; rm -rf '$s3_dir'"
command -v curl >/dev/null || debian curl
curl --silent --show-error --fail --noproxy '*' --retry 60 --retry-delay 1 --retry-all-errors \
    --aws-sigv4 aws:amz:us-east-1:s3 --user "goosy:$GOOSY_TEST_S3_KEY" \
    --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' --request PUT "$GOOSY_TEST_S3_URL/goosy" \
    2>"$s3_dir/curl" || fail "SeaweedFS did not start: $(tail -n 20 "$s3_dir/curl" "$s3_dir/log")"
