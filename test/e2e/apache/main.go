// Command apache starts Apache ZooKeeper in a StatefulSet's pod, for the tests of moving in.
//
//	apache DATA_DIR SETTING...
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

func main() {
	const java, config = "/jre/bin/java", "/tmp/zoo.cfg"
	dataDir, pod := os.Args[1], os.Getenv("HOSTNAME")
	ordinal, err := strconv.Atoi(pod[strings.LastIndexByte(pod, '-')+1:])
	must(err)
	must(os.MkdirAll(dataDir, 0o755))
	must(os.WriteFile(filepath.Join(dataDir, "myid"), fmt.Appendln(nil, ordinal+1), 0o644))
	settings, servers := []string{"dataDir=" + dataDir}, []string(nil)
	for _, line := range os.Args[2:] {
		if strings.HasPrefix(line, "server.") && slices.Contains(os.Args, "reconfigEnabled=true") {
			servers = append(servers, line)
		} else {
			settings = append(settings, line)
		}
	}
	if servers != nil {
		// A membership with no version is given one in mid-election, which can leave a late member looking for ever.
		const dynamic = config + ".dynamic.100000000"
		must(os.WriteFile(dynamic, []byte(strings.Join(servers, "\n")), 0o644))
		settings = append(settings, "dynamicConfigFile="+dynamic)
	}
	must(os.WriteFile(config, []byte(strings.Join(settings, "\n")), 0o644))
	must(syscall.Exec(java, []string{
		java, "-cp", "/jars/*", "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-Dsun.net.inetaddr.ttl=1", "-Dsun.net.inetaddr.negative.ttl=0", "-Dzookeeper.admin.enableServer=false", "-Dzookeeper.jmx.log4j.disable=true",
		"org.apache.zookeeper.server.quorum.QuorumPeerMain", config,
	}, os.Environ()))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
