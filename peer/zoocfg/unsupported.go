package zoocfg

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const errNoEffect = remark("has no effect in zkpeer")

func notSupported(feature string) error {
	return fmt.Errorf("zkpeer does not support %s, and will not start as if it did", feature)
}

// unsupported returns the keys that cannot be ignored without weakening security or changing what clients see.
func unsupported() map[string]setter {
	always := func(feature string) setter {
		return func(string) error { return notSupported(feature) }
	}
	unless := func(feature string, harmless ...string) setter {
		return func(value string) error {
			if oneOf(new(string), harmless...)(value) != nil {
				return notSupported(feature)
			}
			return nil
		}
	}
	const tls, sasl, quorumSASL = "TLS", "SASL", "SASL between members"
	return map[string]setter{
		"secureClientPort":                       always(tls),
		"secureClientPortAddress":                always(tls),
		"sslQuorum":                              unless(tls, "false"),
		"portUnification":                        unless(tls, "false"),
		"client.portUnification":                 unless(tls, "false"),
		"admin.forceHttps":                       unless(tls, "false"),
		"admin.portUnification":                  unless(tls, "false"),
		"admin.needClientAuth":                   unless(tls, "false"),
		"java.security.auth.login.config":        always(sasl),
		"sessionRequireClientSASLAuth":           unless(sasl, "false"),
		"quorum.auth.enableSasl":                 unless(quorumSASL, "false"),
		"quorum.auth.serverRequireSasl":          unless(quorumSASL, "false"),
		"quorum.auth.learnerRequireSasl":         unless(quorumSASL, "false"),
		"DigestAuthenticationProvider.enabled":   unless("turning the digest scheme off", "true"),
		"DigestAuthenticationProvider.digestAlg": unless("digests other than SHA1", "SHA1", "SHA-1"),
		"ensembleAuthName":                       always("the ensemble authentication scheme"),
		"audit.enable":                           unless("the audit log", "false"),
		"localSessionsEnabled":                   unless("local sessions", "false"),
		"emulate353TTLNodes":                     unless("the TTL nodes of ZooKeeper 3.5.3", "false"),
		"oraclePath":                             always("the oracle quorum"),
	}
}

func checkAuthProvider(class string) error {
	switch strings.TrimPrefix(class, "org.apache.zookeeper.server.auth.") {
	case "DigestAuthenticationProvider", "IPAuthenticationProvider":
		return nil
	case "SASLAuthenticationProvider":
		return notSupported("SASL")
	case "X509AuthenticationProvider":
		return notSupported("TLS")
	default:
		return errors.New("zkpeer cannot load a Java class; its schemes are world, auth, digest and ip")
	}
}

func hasNoEffect(key string) bool {
	return slices.Contains(noEffectKeys, key) ||
		slices.ContainsFunc(noEffectPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// These tune Apache's threads, queues and caches, or matter only beside a key that is refused.
var (
	noEffectPrefixes = strings.Fields(`
		commitProcessor. connection_throttle_ fastleader. jmx. jvm.pause. kerberos. leader. learner. messageTracker.
		metricsProvider. multiAddress. netty. nio. observer. observerMaster. pathStats. quorum.auth. request_ sasl. ssl.
		watcherClean`)
	noEffectKeys = strings.Fields(`
		IPAuthenticationProvider.usexforwardedfor SASLAuthenticationProvider.superPassword
		X509AuthenticationProvider.superUser admin.httpVersion admin.idleTimeout admin.rateLimiterIntervalInMS
		admin.restore.enabled admin.snapshot.enabled allowSaslFailedClients audit.impl.class bitHashCacheSize
		client.certReload clientPortListenBacklog clientTcpKeepAlive closeSessionTxn.enabled cnxTimeout commitLogCount
		connectToLearnerMasterLimit datadir.autocreate db.autocreate digest.enabled electionPortBindRetry
		enableEagerACLCheck fips-mode flushDelay follower.skipLearnerRequestToNextProcessor forceSnapshotSync
		forward_learner_requests_to_commit_processor_disabled fsync.warningthresholdms globalOutstandingLimit
		intBufferStartingSizeBytes jaasLoginRenew jute.maxbuffer.extrasize largeRequestMaxBytes largeRequestThreshold
		leaderConnectDelayDuringRetryMs localSessionsUpgradingEnabled maxBatchSize maxGetChildrenResponseCacheSize
		maxInProcessingDeadWatchers maxResponseCacheSize maxWriteQueuePollTime observerMasterPort preAllocSize
		quorum.cnxn.threads.size quorumCnxnTimeoutMs requireClientAuthScheme serializeLastProcessedZxid.enabled
		serverCnxnFactory snapshotSizeFactor sslQuorumReloadCertFiles superUser syncEnabled tcpKeepAlive
		throttled_op_wait_time txnLogSizeLimitInKb watchManagerName`)
)
