---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: zkensembles.zkensemble.io
spec:
  group: zkensemble.io
  names:
    kind: ZKEnsemble
    listKind: ZKEnsembleList
    plural: zkensembles
    shortNames:
    - zke
    singular: zkensemble
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.readyReplicas
      name: Voters
      type: integer
    - jsonPath: .status.leader
      name: Leader
      type: string
    - jsonPath: .status.epoch
      name: Epoch
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.clientsFrom
      name: Clients From
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ZKEnsemble is a ZooKeeper ensemble. With an empty spec it is
          three durable voters.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: ZKEnsembleSpec is the ensemble that is wanted. Every field
              is optional.
            properties:
              auth:
                description: Auth says who clients can prove to be, and whether they
                  must.
                properties:
                  jaasSecretName:
                    description: JAASSecretName names a Secret whose jaas.conf lists
                      the users in its Server section, as for Apache.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  required:
                    description: Required refuses clients that have neither logged
                      in by SASL nor shown a certificate.
                    type: boolean
                  superUser:
                    description: SuperUser is the SASL user to whom no ACL applies.
                    minLength: 1
                    type: string
                  usersSecretName:
                    description: 'UsersSecretName names a Secret of SASL DIGEST-MD5
                      users: each key is a name, and its value the password.'
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give usersSecretName or jaasSecretName, not both
                  rule: '!has(self.usersSecretName) || !has(self.jaasSecretName)'
                - message: superUser is a SASL user, so it needs usersSecretName or
                    jaasSecretName
                  rule: '!has(self.superUser) || has(self.usersSecretName) || has(self.jaasSecretName)'
              backup:
                description: Backup says where backups go, and when they are taken.
                properties:
                  claim:
                    description: Claim is a directory on a claim that you have made.
                    properties:
                      name:
                        description: Name is that of the PersistentVolumeClaim.
                        maxLength: 253
                        minLength: 1
                        type: string
                      path:
                        description: Path is the directory on it. By default it is
                          the root.
                        maxLength: 512
                        pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*(/|$))*$
                        type: string
                    required:
                    - name
                    type: object
                  keep:
                    default: 7
                    description: Keep is how many scheduled backups are kept. An older
                      one is deleted only after a new one has been read back.
                    format: int32
                    maximum: 1000
                    minimum: 1
                    type: integer
                  s3:
                    description: S3 is a bucket of any S3-compatible service.
                    properties:
                      bucket:
                        description: Bucket must exist.
                        maxLength: 63
                        pattern: ^[a-z0-9][-a-z0-9.]+[a-z0-9]$
                        type: string
                      caSecretName:
                        description: CASecretName names a Secret whose ca.crt vouches
                          for the endpoint, in place of the public CAs.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      credentialsSecretName:
                        description: CredentialsSecretName names a Secret with AWS_ACCESS_KEY_ID,
                          AWS_SECRET_ACCESS_KEY and, optionally, AWS_SESSION_TOKEN.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      endpoint:
                        description: Endpoint is the service's URL, with no path.
                          By default it is Amazon's.
                        maxLength: 270
                        pattern: ^https?://[-A-Za-z0-9_.:\[\]]+/?$
                        type: string
                      prefix:
                        description: Prefix is the folder in the bucket.
                        maxLength: 512
                        pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*(/|$))*$
                        type: string
                      region:
                        description: Region is asked of the service if unset.
                        maxLength: 63
                        pattern: ^[-A-Za-z0-9_]*$
                        type: string
                      serviceAccountName:
                        description: ServiceAccountName names an account to which
                          the cluster gives an AWS identity, by IRSA or EKS Pod Identity.
                        maxLength: 253
                        type: string
                    required:
                    - bucket
                    type: object
                    x-kubernetes-validations:
                    - message: give credentialsSecretName, or the serviceAccountName
                        of a workload identity
                      rule: has(self.credentialsSecretName) != has(self.serviceAccountName)
                  schedule:
                    description: Schedule is a cron expression in UTC, such as "17
                      * * * *" or "@daily". Without one, only a ZKBackup takes a backup.
                    maxLength: 128
                    pattern: ^[^=]*$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give one of s3 and claim
                  rule: has(self.s3) != has(self.claim)
              bootstrap:
                description: Bootstrap gives a new ensemble the data of a backup or
                  of another ensemble.
                properties:
                  adopt:
                    description: Adopt starts from the claims of an ensemble of the
                      same name that a chart or another operator ran.
                    properties:
                      from:
                        description: From is Bitnami, for its chart, or Pravega, for
                          its operator.
                        enum:
                        - Bitnami
                        - Pravega
                        type: string
                        x-kubernetes-validations:
                        - message: cannot be changed
                          rule: self == oldSelf
                      resume:
                        description: |-
                          Resume is for an ensemble that is created again over claims that were adopted before.
                          It says that the old servers have not run since, so that zkpeer's files are the newer.
                        type: boolean
                    required:
                    - from
                    type: object
                  migrate:
                    description: Migrate joins a running Apache ensemble and takes
                      over its votes.
                    properties:
                      credentialsSecretName:
                        description: CredentialsSecretName names a Secret with the
                          username and password of a digest user who may reconfigure
                          the old ensemble.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      from:
                        description: From is the old ensemble's connect string, without
                          a chroot.
                        maxLength: 2048
                        pattern: ^[-A-Za-z0-9_.:\[\]]+:[0-9]+(, ?[-A-Za-z0-9_.:\[\]]+:[0-9]+)*$
                        type: string
                      step:
                        default: Check
                        description: |-
                          Step is Check, which changes nothing; Move, which takes over the votes; RollBack, which returns them;
                          or Finish, which drops the old members and cannot be undone.
                        enum:
                        - Check
                        - Move
                        - RollBack
                        - Finish
                        type: string
                        x-kubernetes-validations:
                        - message: Finish comes after Move
                          rule: self != 'Finish' || oldSelf in ['Move', 'Finish']
                        - message: a move cannot be rolled back after Finish
                          rule: self != 'RollBack' || oldSelf != 'Finish'
                    required:
                    - from
                    type: object
                  restore:
                    description: Restore starts from a backup, or from a copy of a
                      data directory.
                    properties:
                      claim:
                        description: Claim is a directory on a claim that you have
                          made.
                        properties:
                          name:
                            description: Name is that of the PersistentVolumeClaim.
                            maxLength: 253
                            minLength: 1
                            type: string
                          path:
                            description: Path is the directory on it. By default it
                              is the root.
                            maxLength: 512
                            pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*(/|$))*$
                            type: string
                        required:
                        - name
                        type: object
                      file:
                        description: File is a backup's name. Without one, claim is
                          a dataDir; if it is not, the status lists the newest backups.
                        maxLength: 255
                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                        type: string
                      logClaim:
                        description: LogClaim is the dataLogDir, if the server had
                          one.
                        properties:
                          name:
                            description: Name is that of the PersistentVolumeClaim.
                            maxLength: 253
                            minLength: 1
                            type: string
                          path:
                            description: Path is the directory on it. By default it
                              is the root.
                            maxLength: 512
                            pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*(/|$))*$
                            type: string
                        required:
                        - name
                        type: object
                      s3:
                        description: S3 is a bucket of any S3-compatible service.
                        properties:
                          bucket:
                            description: Bucket must exist.
                            maxLength: 63
                            pattern: ^[a-z0-9][-a-z0-9.]+[a-z0-9]$
                            type: string
                          caSecretName:
                            description: CASecretName names a Secret whose ca.crt
                              vouches for the endpoint, in place of the public CAs.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          credentialsSecretName:
                            description: CredentialsSecretName names a Secret with
                              AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, optionally,
                              AWS_SESSION_TOKEN.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          endpoint:
                            description: Endpoint is the service's URL, with no path.
                              By default it is Amazon's.
                            maxLength: 270
                            pattern: ^https?://[-A-Za-z0-9_.:\[\]]+/?$
                            type: string
                          prefix:
                            description: Prefix is the folder in the bucket.
                            maxLength: 512
                            pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*(/|$))*$
                            type: string
                          region:
                            description: Region is asked of the service if unset.
                            maxLength: 63
                            pattern: ^[-A-Za-z0-9_]*$
                            type: string
                          serviceAccountName:
                            description: ServiceAccountName names an account to which
                              the cluster gives an AWS identity, by IRSA or EKS Pod
                              Identity.
                            maxLength: 253
                            type: string
                        required:
                        - bucket
                        type: object
                        x-kubernetes-validations:
                        - message: give credentialsSecretName, or the serviceAccountName
                            of a workload identity
                          rule: has(self.credentialsSecretName) != has(self.serviceAccountName)
                      sha256:
                        description: SHA256, if set, must be the file's. The checksums
                          inside it are verified regardless.
                        pattern: ^[0-9a-fA-F]{64}$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: give one of s3 and claim
                      rule: has(self.s3) != has(self.claim)
                    - message: 'logClaim is for a data directory: give claim, and
                        no file'
                      rule: '!has(self.logClaim) || has(self.claim) && !has(self.file)'
                    - message: sha256 is that of a file
                      rule: '!has(self.sha256) || has(self.file)'
                type: object
                x-kubernetes-validations:
                - message: give one of restore, adopt and migrate
                  rule: '[has(self.restore), has(self.adopt), has(self.migrate)].exists_one(given,
                    given)'
                - message: the way of moving in cannot be changed
                  rule: has(self.restore) == has(oldSelf.restore) && has(self.migrate)
                    == has(oldSelf.migrate)
              chroots:
                description: Chroots are nodes that the operator creates, with their
                  ancestors. It never changes or deletes a node.
                items:
                  description: Chroot is a persistent node that an application needs
                    before it starts.
                  properties:
                    acl:
                      description: ACL is given to the node when it is created. If
                        empty, the node is open to all.
                      items:
                        description: ACL grants permissions to one identity.
                        properties:
                          id:
                            description: 'ID is the identity as zkCli''s getAcl prints
                              it: for digest, the user and the hash, never the password.'
                            minLength: 1
                            type: string
                          permissions:
                            description: Permissions are letters out of cdrwa.
                            pattern: ^[cdrwa]{1,5}$
                            type: string
                          scheme:
                            enum:
                            - world
                            - digest
                            - ip
                            - x509
                            - sasl
                            type: string
                        required:
                        - id
                        - permissions
                        - scheme
                        type: object
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    path:
                      description: Path is absolute, as in /clickhouse.
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: must be an absolute path outside /zookeeper, with
                          no empty, . or .. part and no final slash
                        rule: self.matches('^(/[^/]+)+$') && !self.matches('/[.][.]?(/|$)|^/zookeeper(/|$)')
                  required:
                  - path
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-map-keys:
                - path
                x-kubernetes-list-type: map
              config:
                additionalProperties:
                  description: ConfigValue is the value of a zoo.cfg key, written
                    as a string or an integer.
                  x-kubernetes-int-or-string: true
                description: Config holds zoo.cfg keys. Those that the operator owns
                  are refused.
                maxProperties: 128
                type: object
                x-kubernetes-validations:
                - message: a key holds only letters, digits, dots, hyphens and underscores
                  rule: self.all(k, k.matches('^[A-Za-z0-9_.-]+$'))
                - message: 'the operator owns the membership, directories, ports and
                    identity: remove any of server.N, group.N, weight.N, dataDir,
                    dataLogDir, dynamicConfigFile, clientPort, clientPortAddress,
                    peerType, standaloneEnabled, reconfigEnabled, membershipInDataDir,
                    quorumListenOnAllIPs, leaderServes, foundEnsemble, ensembleIdFile,
                    ensembleSecretFile, admin.enableServer, admin.serverAddress and
                    admin.serverPort'
                  rule: '!self.exists(k, k.matches(''^(zookeeper[.])*((server|group|weight)[.].*|dataDir|dataLogDir|dynamicConfigFile|clientPort|clientPortAddress|peerType|standaloneEnabled|reconfigEnabled|membershipInDataDir|quorumListenOnAllIPs|leaderServes|foundEnsemble|ensembleIdFile|ensembleSecretFile|admin[.](enableServer|serverAddress|serverPort))$''))'
                - message: 'the operator secures the members'' links and the admin
                    port: remove any of sslQuorum, sessionPasswords, ssl.quorum.*,
                    portUnification, client.portUnification, admin.portUnification,
                    admin.operatorOnly, admin.forceHttps, admin.needClientAuth and
                    admin.tokenFile'
                  rule: '!self.exists(k, k.matches(''^(zookeeper[.])*(sslQuorum|sessionPasswords|ssl[.]quorum[.].*|(admin[.]|client[.])?portUnification|admin[.](operatorOnly|forceHttps|needClientAuth|tokenFile))$''))'
                - message: use spec.tls and spec.auth in place of secureClientPort,
                    ssl.clientAuth, ssl.keyStore.*, ssl.trustStore.*, sasl.usersDir,
                    java.security.auth.login.config, superUser and enforce.auth.*
                  rule: '!self.exists(k, k.matches(''^(zookeeper[.])*(secureClientPort.*|ssl[.](clientAuth|(key|trust)Store[.].*)|sasl[.]usersDir|java[.]security[.]auth[.]login[.]config|superUser|enforce[.]auth[.].*)$''))'
              firstID:
                default: 1
                description: FirstID is the myid of the first voter. The first observer's
                  is 100 higher.
                format: int32
                maximum: 248
                minimum: 1
                type: integer
                x-kubernetes-validations:
                - message: 'cannot be changed: a member keeps its id for life'
                  rule: self == oldSelf
              hibernated:
                description: Hibernated removes every pod and keeps the data.
                type: boolean
              image:
                description: Image is the zkpeer image. By default it is that of the
                  operator that created the ensemble.
                pattern: ^\S*$
                type: string
              monitoring:
                description: Monitoring, even if empty, makes a PodMonitor, once the
                  Prometheus operator's CRD exists.
                properties:
                  interval:
                    description: Interval is the time between scrapes, as in 15s.
                      By default it is Prometheus's own.
                    pattern: ^[1-9][0-9]*[sm]$
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels are added to the PodMonitor, for a Prometheus
                      that selects by them.
                    type: object
                type: object
              networkPolicy:
                description: NetworkPolicy admits clients from the ensemble's namespace,
                  and from no other unless it says so.
                properties:
                  allowFrom:
                    description: AllowFrom admits clients from beyond the ensemble's
                      namespace.
                    items:
                      description: |-
                        NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                        fields are allowed
                      properties:
                        ipBlock:
                          description: |-
                            ipBlock defines policy on a particular IPBlock. If this field is set then
                            neither of the other fields can be.
                          properties:
                            cidr:
                              description: |-
                                cidr is a string representing the IPBlock
                                Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                              type: string
                            except:
                              description: |-
                                except is a slice of CIDRs that should not be included within an IPBlock
                                Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                Except values will be rejected if they are outside the cidr range
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          description: |-
                            namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                            standard label selector semantics; if present but empty, it selects all namespaces.

                            If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                            the pods matching podSelector in the namespaces selected by namespaceSelector.
                            Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        podSelector:
                          description: |-
                            podSelector is a label selector which selects pods. This field follows standard label
                            selector semantics; if present but empty, it selects all pods.

                            If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                            the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                            Otherwise it selects the pods matching podSelector in the policy's own namespace.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  disabled:
                    description: Disabled leaves the members open to any pod, unless
                      another policy selects them.
                    type: boolean
                  metricsFrom:
                    description: MetricsFrom admits scrapers from beyond the ensemble's
                      namespace. By default it is the namespace named monitoring.
                    items:
                      description: |-
                        NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                        fields are allowed
                      properties:
                        ipBlock:
                          description: |-
                            ipBlock defines policy on a particular IPBlock. If this field is set then
                            neither of the other fields can be.
                          properties:
                            cidr:
                              description: |-
                                cidr is a string representing the IPBlock
                                Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                              type: string
                            except:
                              description: |-
                                except is a slice of CIDRs that should not be included within an IPBlock
                                Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                Except values will be rejected if they are outside the cidr range
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          description: |-
                            namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                            standard label selector semantics; if present but empty, it selects all namespaces.

                            If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                            the pods matching podSelector in the namespaces selected by namespaceSelector.
                            Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        podSelector:
                          description: |-
                            podSelector is a label selector which selects pods. This field follows standard label
                            selector semantics; if present but empty, it selects all pods.

                            If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                            the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                            Otherwise it selects the pods matching podSelector in the policy's own namespace.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              observers:
                description: Observers is the number of members that serve clients,
                  through a Service of their own, and do not vote.
                format: int32
                minimum: 0
                type: integer
              paused:
                description: Paused stops the operator from changing anything. It
                  still reports, renews certificates and takes backups.
                type: boolean
              podTemplate:
                description: PodTemplate is merged over the operator's pod template,
                  as by kubectl patch. The member's container is named zkpeer.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              replicas:
                default: 3
                description: Replicas is the number of voters.
                format: int32
                type: integer
                x-kubernetes-validations:
                - message: must be 1, 3, 5 or 7; to stop all pods, set hibernated
                  rule: self in [1, 3, 5, 7]
              resources:
                description: Resources are those of each member. By default it requests
                  100m of CPU and 256Mi of memory, and has no limits.
                properties:
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: ResourceList is a set of (resource name, quantity)
                      pairs.
                    maxProperties: 8
                    type: object
                    x-kubernetes-validations:
                    - message: each must be a quantity, as in 500m or 2Gi
                      rule: self.all(k, isQuantity(string(self[k])))
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: ResourceList is a set of (resource name, quantity)
                      pairs.
                    maxProperties: 8
                    type: object
                    x-kubernetes-validations:
                    - message: each must be a quantity, as in 500m or 2Gi
                      rule: self.all(k, isQuantity(string(self[k])))
                type: object
              service:
                description: Service shapes the Services that clients use.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations are added to the Services.
                    type: object
                  type:
                    description: Type is ClusterIP if unset.
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    type: string
                type: object
              storage:
                default: {}
                description: Storage describes each member's volumes.
                properties:
                  log:
                    description: Log puts the transaction log on a volume of its own.
                    properties:
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        default: 10Gi
                        description: Size can grow, and cannot shrink.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be more than 1Mi; give a unit, as in 10Gi
                          rule: quantity(string(self)).isGreaterThan(quantity('1Mi'))
                        - message: a volume cannot shrink
                          rule: '!quantity(string(self)).isLessThan(quantity(string(oldSelf)))'
                      storageClassName:
                        description: StorageClassName is the cluster's default class
                          if unset.
                        maxLength: 253
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: storageClassName cannot be changed
                      rule: has(self.storageClassName) == has(oldSelf.storageClassName)
                        && (!has(self.storageClassName) || self.storageClassName ==
                        oldSelf.storageClassName)
                  size:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 10Gi
                    description: Size can grow, and cannot shrink.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be more than 1Mi; give a unit, as in 10Gi
                      rule: quantity(string(self)).isGreaterThan(quantity('1Mi'))
                    - message: a volume cannot shrink
                      rule: '!quantity(string(self)).isLessThan(quantity(string(oldSelf)))'
                  storageClassName:
                    description: StorageClassName is the cluster's default class if
                      unset.
                    maxLength: 253
                    type: string
                  whenDeleted:
                    default: Retain
                    description: WhenDeleted says what becomes of the claims when
                      the ensemble is deleted.
                    enum:
                    - Retain
                    - Delete
                    type: string
                  whenScaled:
                    default: Retain
                    description: WhenScaled says what becomes of the claims of members
                      that have been scaled away.
                    enum:
                    - Retain
                    - Delete
                    type: string
                type: object
                x-kubernetes-validations:
                - message: a log volume cannot be added or removed
                  rule: has(self.log) == has(oldSelf.log)
                - message: storageClassName cannot be changed
                  rule: has(self.storageClassName) == has(oldSelf.storageClassName)
                    && (!has(self.storageClassName) || self.storageClassName == oldSelf.storageClassName)
              tls:
                description: TLS, even if empty, serves clients over TLS.
                properties:
                  clientCASecretName:
                    description: ClientCASecretName names a Secret whose ca.crt vouches
                      for clients. By default it is secretName.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  clientCertificates:
                    default: None
                    description: ClientCertificates says whether clients on the TLS
                      port may, or must, show a certificate. Its subject is their
                      x509 identity.
                    enum:
                    - None
                    - Optional
                    - Required
                    type: string
                  dnsNames:
                    description: DNSNames are added to the certificates that the operator
                      issues, for clients that come by another name than the Service's.
                    items:
                      maxLength: 253
                      pattern: ^(\*\.)?([a-z0-9]([-a-z0-9]*[a-z0-9])?\.)*[a-z]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: set
                  only:
                    description: Only closes the plaintext port, 2181.
                    type: boolean
                  secretName:
                    description: SecretName names a Secret with tls.crt, tls.key and,
                      optionally, ca.crt. If unset, the operator issues the certificates.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: clientCertificates needs clientCASecretName, or a secretName
                    whose Secret has ca.crt
                  rule: self.clientCertificates == 'None' || has(self.clientCASecretName)
                    || has(self.secretName)
                - message: clientCASecretName would have no effect; set clientCertificates
                    to Optional or Required
                  rule: self.clientCertificates != 'None' || !has(self.clientCASecretName)
                - message: dnsNames are for the operator's certificates; put them
                    in the certificate of secretName instead
                  rule: '!has(self.secretName) || !has(self.dnsNames)'
            type: object
            x-kubernetes-validations:
            - message: observers take ids from firstID + 100, and the highest id is
                254
              rule: '!has(self.observers) || self.firstID + 99 + self.observers <=
                254'
            - message: auth.required would refuse every client; give auth.usersSecretName,
                auth.jaasSecretName or tls.clientCertificates
              rule: '!has(self.auth) || !has(self.auth.required) || !self.auth.required
                || has(self.auth.usersSecretName) || has(self.auth.jaasSecretName)
                || (has(self.tls) && self.tls.clientCertificates != ''None'')'
            - message: bootstrap is for a new ensemble; create another
              rule: '!has(self.bootstrap) || has(oldSelf.bootstrap)'
            - message: 'bootstrap.adopt cannot be added or removed: it says where
                the files are, and names Services'
              rule: (has(self.bootstrap) && has(self.bootstrap.adopt)) == (has(oldSelf.bootstrap)
                && has(oldSelf.bootstrap.adopt))
          status:
            default:
              observedGeneration: -1
            description: ZKEnsembleStatus is what the operator last saw. Nothing in
              it moves with a client's write.
            properties:
              backup:
                description: Backup has the last success and the last failure.
                properties:
                  lastFailure:
                    description: LastFailure is the newest backup that failed.
                    properties:
                      file:
                        description: File is set if it succeeded.
                        type: string
                      message:
                        description: Message is set if it failed.
                        type: string
                      name:
                        description: Name is that of the ZKBackup.
                        type: string
                      time:
                        description: Time is when it ended.
                        format: date-time
                        type: string
                    required:
                    - name
                    - time
                    type: object
                  lastScheduleTime:
                    description: LastScheduleTime is when the schedule last began
                      a backup.
                    format: date-time
                    type: string
                  lastSuccess:
                    description: LastSuccess is the newest backup that succeeded.
                    properties:
                      file:
                        description: File is set if it succeeded.
                        type: string
                      message:
                        description: Message is set if it failed.
                        type: string
                      name:
                        description: Name is that of the ZKBackup.
                        type: string
                      time:
                        description: Time is when it ended.
                        format: date-time
                        type: string
                    required:
                    - name
                    - time
                    type: object
                  nextScheduleTime:
                    description: NextScheduleTime is when it is next due to.
                    format: date-time
                    type: string
                type: object
              bootstrap:
                description: Bootstrap says what came of spec.bootstrap.
                properties:
                  outcome:
                    description: Outcome says where the data came from. It is empty
                      until that is over.
                    type: string
                  warnings:
                    description: Warnings are what the check found that does not forbid
                      the move.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              chroots:
                description: Chroots lists the declared chroots that have been created.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              clientsFrom:
                description: ClientsFrom says whom the NetworkPolicy admits to the
                  clients' ports.
                type: string
              conditions:
                description: Conditions are Available, Ready, Reconciling and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              configWarnings:
                description: ConfigWarnings name the keys of spec.config that are
                  unknown or have no effect.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              connectString:
                description: ConnectString is the address for clients inside the cluster.
                type: string
              elections:
                description: Elections are the last ten that the operator saw, oldest
                  first.
                items:
                  description: Election is the beginning of one epoch.
                  properties:
                    cause:
                      description: Cause is in the words of the leader before, if
                        that is still running, and otherwise of the winner.
                      type: string
                    duration:
                      description: Duration is how long the winner had gone without
                        a leader.
                      type: string
                    epoch:
                      description: Epoch is the one that began.
                      format: int64
                      type: integer
                    leader:
                      description: Leader is the winner's pod.
                      type: string
                    time:
                      description: Time is when the winner began to serve.
                      format: date-time
                      type: string
                  required:
                  - cause
                  - duration
                  - epoch
                  - leader
                  - time
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              epoch:
                description: Epoch is that of the last leader seen. It rises with
                  each election.
                format: int64
                type: integer
              failuresTolerated:
                description: FailuresTolerated is how many nodes can fail now, whichever
                  they are, without the loss of the quorum.
                format: int32
                type: integer
              leader:
                description: Leader is the leader's pod. It is empty while there is
                  none.
                type: string
              members:
                description: Members lists the voters, then the observers.
                items:
                  description: MemberStatus describes one member.
                  properties:
                    id:
                      description: ID is the member's myid.
                      format: int64
                      type: integer
                    image:
                      type: string
                    message:
                      description: Message says what keeps the member from serving.
                      type: string
                    name:
                      description: Name is that of the member's pod.
                      type: string
                    node:
                      type: string
                    role:
                      description: MemberRole is Leader, Follower, Observer, Looking
                        or Unknown.
                      type: string
                    state:
                      description: |-
                        MemberState is the member's own word (Loading, Electing, Empty, Syncing, Serving or Stopping)
                        or else the operator's (Pending, Failing or Unreachable).
                      type: string
                    zone:
                      type: string
                  required:
                  - id
                  - name
                  - role
                  - state
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is that of the spec that the conditions
                  speak of.
                format: int64
                type: integer
              onOlderImage:
                description: OnOlderImage lists the members whose image has a lower
                  version than the operator's own zkpeer image.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              readyReplicas:
                description: ReadyReplicas is the number of voters that serve, in
                  sync with the leader.
                format: int32
                type: integer
              replicas:
                description: Replicas is the number of voters in the membership.
                format: int32
                type: integer
              selector:
                description: Selector matches the voters' pods, for the scale subresource.
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: the name must have at most 43 characters, to fit in the labels
            of its pods
          rule: size(self.metadata.name) <= 43
        - message: 'the name must be a valid Service name: a letter, then lower-case
            letters, digits and hyphens'
          rule: self.metadata.name.matches('^[a-z][-a-z0-9]*$')
        - message: the name must not end in -observer or -peers, which another ensemble's
            objects may use
          rule: '!self.metadata.name.endsWith(''-observer'') && !self.metadata.name.endsWith(''-peers'')'
        - message: spec.bootstrap.migrate must stay until the move has finished, which
            status.bootstrap.outcome tells
          rule: '!oldSelf.?spec.?bootstrap.?migrate.hasValue() || self.?spec.?bootstrap.hasValue()
            || oldSelf.?status.?bootstrap.?outcome.hasValue()'
        - message: the move is over, and cannot be rolled back
          rule: '!oldSelf.?status.?bootstrap.?outcome.hasValue() || self.?spec.?bootstrap.?migrate.?step.orValue(''Check'')
            != ''RollBack'' || oldSelf.?spec.?bootstrap.?migrate.?step.orValue(''Check'')
            == ''RollBack'''
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
