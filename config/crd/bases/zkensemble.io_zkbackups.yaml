---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: zkbackups.zkensemble.io
spec:
  group: zkensemble.io
  names:
    kind: ZKBackup
    listKind: ZKBackupList
    plural: zkbackups
    shortNames:
    - zkb
    singular: zkbackup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.ensemble
      name: Ensemble
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.file
      name: File
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ZKBackup is one backup of an ensemble. To delete it deletes no
          file.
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
            description: ZKBackupSpec says what to back up, and where to. With neither
              s3 nor claim, the place is that of the ensemble's spec.backup.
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
                    description: Path is the directory on it. By default it is the
                      root.
                    maxLength: 512
                    pattern: ^/?([-A-Za-z0-9_=][-A-Za-z0-9_=.]*(/|$))*$
                    type: string
                required:
                - name
                type: object
              ensemble:
                description: Ensemble names a ZKEnsemble in the same namespace.
                maxLength: 43
                minLength: 1
                type: string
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
                    description: Endpoint is the service's URL, with no path. By default
                      it is Amazon's.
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
                    description: ServiceAccountName names an account to which the
                      cluster gives an AWS identity, by IRSA or EKS Pod Identity.
                    maxLength: 253
                    type: string
                required:
                - bucket
                type: object
                x-kubernetes-validations:
                - message: give credentialsSecretName, or the serviceAccountName of
                    a workload identity
                  rule: has(self.credentialsSecretName) != has(self.serviceAccountName)
            required:
            - ensemble
            type: object
            x-kubernetes-validations:
            - message: cannot be changed; create another ZKBackup
              rule: self == oldSelf
            - message: give s3 or claim, not both
              rule: '!has(self.s3) || !has(self.claim)'
          status:
            default:
              message: waiting for the operator to find the ensemble
              phase: Pending
            description: ZKBackupStatus says how a backup went. The fields that describe
              its file are set once it has succeeded.
            properties:
              completionTime:
                description: CompletionTime is when it succeeded or failed.
                format: date-time
                type: string
              file:
                description: File is the name to give a restore.
                type: string
              location:
                description: Location is the bucket and prefix, or the claim and path,
                  that hold the file.
                type: string
              message:
                description: Message says what is awaited, or what went wrong.
                type: string
              phase:
                description: Phase is Pending, Running, Succeeded or Failed.
                type: string
              sha256:
                description: SHA256 is the checksum of the file.
                type: string
              size:
                description: Size is that of the file, in bytes.
                format: int64
                type: integer
              zxid:
                description: Zxid is the last transaction that the backup holds.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name must have at most 128 characters, to fit in the name of
            its file
          rule: size(self.metadata.name) <= 128
    served: true
    storage: true
    subresources:
      status: {}
