# shellcheck shell=bash
# The frameworks that run under the agent, and our small programs for them. Needs $root and a JDK.

readonly frameworks_folder=${root:?}/target/frameworks
readonly frameworks_source=$root/rdma-examples/src/test/frameworks

# Leaves the framework $1 in $frameworks_folder/$1/jars, and its programs in classes beside that.
prepare_framework() {
  local folder=$frameworks_folder/$1 log
  if ! cmp -s "$folder/resolved" "$frameworks_source/pom.xml"; then
    say "fetching $1 with Maven"
    rm -rf "$folder"
    log=$(MAVEN_OPTS="-XX:TieredStopAtLevel=1 ${MAVEN_OPTS:-}" run_maven -B -q \
      -f "$frameworks_source/pom.xml" "-P$1" dependency:copy-dependencies \
      "-DoutputDirectory=$folder/jars" 2>&1 </dev/null) || die "Maven could not fetch $1:"$'\n'"$log"
    cp "$frameworks_source/pom.xml" "$folder/resolved"
  fi
  local sources=("$frameworks_source"/{shared,"${1%_oldest}"}/*.java)
  if [[ ! -e $folder/compiled || -n $(find "${sources[@]}" -newer "$folder/compiled") ]]; then
    rm -rf "$folder/classes" "$folder/compiled"
    log=$("$JAVA_HOME/bin/javac" -J-XX:TieredStopAtLevel=1 -proc:none -cp "$folder/jars/*" \
      -d "$folder/classes" "${sources[@]}" 2>&1) || die "the programs for $1 do not compile:"$'\n'"$log"
    touch "$folder/compiled"
  fi
  # Spark takes a folder with this file and jars for its installation.
  touch "$folder/RELEASE"
  # The JVMs look names up in this file alone, and so never ask a name server.
  echo "127.0.0.1 localhost $(uname -n)" >"$frameworks_folder/hosts"
}

prepare_frameworks() {
  local name
  for name; do prepare_framework "$name"; done
}
