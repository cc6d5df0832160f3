package zoocfg

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const errNoEffect = remark("has no effect in zkpeer")

var errUnknownSecurityKey = errors.New("unknown key, and zkpeer ignores no security setting")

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
	keys := map[string]setter{
		"ssl.authProvider":               unless("schemes other than x509 for certificates", "x509"),
		"ssl.clientHostnameVerification": unless("checking a client's certificate against its host", "false"),
		"requireClientAuthScheme": func(string) error {
			return remark("has no effect, in Apache either; to refuse clients, set sessionRequireClientSASLAuth=true")
		},
		"audit.impl.class":     unless("Java classes", "org.apache.zookeeper.audit.Slf4jAuditLogger"),
		"localSessionsEnabled": unless("local sessions", "false"),
		"oraclePath":           always("the oracle quorum"),
	}
	for _, prefix := range []string{clientPrefix, quorumPrefix} {
		keys[prefix+"crl"] = unless("revocation lists", "false")
		keys[prefix+"ocsp"] = unless("OCSP", "false")
		keys[prefix+"allowReverseDnsLookup"] = unless("identity from reverse DNS", "false")
		keys[prefix+"context.supplier.class"] = always("Java classes")
	}
	return keys
}

func checkAuthProvider(class string) error {
	switch strings.TrimPrefix(class, "org.apache.zookeeper.server.auth.") {
	case "DigestAuthenticationProvider", "IPAuthenticationProvider", "SASLAuthenticationProvider", "X509AuthenticationProvider",
		"EnsembleAuthenticationProvider":
		return nil
	default:
		return errors.New("zkpeer cannot load a Java class; its schemes are world, auth, digest, ip, sasl, x509 and ensemble")
	}
}

func hasNoEffect(key string) bool {
	return slices.Contains(noEffectKeys, key) ||
		slices.ContainsFunc(noEffectPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// These tune Apache's threads, queues and caches, or matter only beside a key that is refused.
var (
	noEffectPrefixes = strings.Fields(`
		commitProcessor. connection_throttle_ fastleader. jmx. jvm.pause. leader. learner. messageTracker.
		metricsProvider. multiAddress. netty. nio. observer. observerMaster. pathStats. request_ watcherClean`)
	noEffectKeys = strings.Fields(`
		IPAuthenticationProvider.usexforwardedfor admin.httpVersion admin.idleTimeout admin.rateLimiterIntervalInMS
		admin.restore.enabled bitHashCacheSize
		client.certReload clientPortListenBacklog clientTcpKeepAlive closeSessionTxn.enabled cnxTimeout commitLogCount
		connectToLearnerMasterLimit datadir.autocreate db.autocreate digest.enabled electionPortBindRetry
		enableEagerACLCheck flushDelay follower.skipLearnerRequestToNextProcessor forceSnapshotSync
		forward_learner_requests_to_commit_processor_disabled fsync.warningthresholdms globalOutstandingLimit
		intBufferStartingSizeBytes jaasLoginRenew jute.maxbuffer.extrasize largeRequestMaxBytes largeRequestThreshold
		leaderConnectDelayDuringRetryMs localSessionsUpgradingEnabled maxBatchSize maxGetChildrenResponseCacheSize
		maxInProcessingDeadWatchers maxResponseCacheSize maxWriteQueuePollTime observerMasterPort preAllocSize
		quorum.cnxn.threads.size quorumCnxnTimeoutMs serializeLastProcessedZxid.enabled
		serverCnxnFactory snapshotSizeFactor sslQuorumReloadCertFiles syncEnabled tcpKeepAlive
		throttled_op_wait_time txnLogSizeLimitInKb watchManagerName
		kerberos.canonicalizeHostNames kerberos.removeHostFromPrincipal kerberos.removeRealmFromPrincipal
		quorum.auth.kerberos.servicePrincipal sasl.client sasl.client.username sasl.clientconfig
		ssl.handshakeDetectionTimeoutMillis ssl.quorum.handshakeDetectionTimeoutMillis ssl.sslProvider`)
)
