---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: zkrecoveries.zkensemble.io
spec:
  group: zkensemble.io
  names:
    kind: ZKRecovery
    listKind: ZKRecoveryList
    plural: zkrecoveries
    shortNames:
    - zkr
    singular: zkrecovery
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.ensemble
      name: Ensemble
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.survivor
      name: Survivor
      type: string
    - jsonPath: .status.zxid
      name: Zxid
      type: string
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ZKRecovery restarts an ensemble that has lost its quorum for good, from its most advanced survivor.
          Writes that the survivor lacks are lost, and every session ends. It runs once.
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
            description: ZKRecoverySpec names one outage of one ensemble.
            properties:
              abandon:
                description: Abandon names the pods not to wait for. Any other must
                  say how far its history goes before a survivor is chosen.
                items:
                  type: string
                maxItems: 161
                type: array
                x-kubernetes-list-type: set
              ensemble:
                description: Ensemble names a ZKEnsemble in the same namespace.
                maxLength: 43
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              epoch:
                description: Epoch must be the ensemble's status.epoch. That keeps
                  a copy of this object from acting in a later outage.
                format: int64
                minimum: 1
                type: integer
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
            required:
            - ensemble
            - epoch
            type: object
          status:
            default:
              message: waiting for the operator to find the ensemble, which must not
                be paused
              phase: Pending
            description: ZKRecoveryStatus says what a recovery did.
            properties:
              message:
                description: Message says what is awaited, or why the recovery was
                  refused.
                type: string
              phase:
                description: Phase is Pending, Running, Succeeded or Failed. One that
                  has failed has changed nothing.
                type: string
              survivor:
                description: Survivor is the pod whose history was kept.
                type: string
              zxid:
                description: Zxid is the last transaction that was kept.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
