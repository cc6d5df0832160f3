# Teaches Argo CD a ZKEnsemble's health:
#   kubectl -n argocd patch configmap argocd-cm --patch-file config/argocd/argocd-cm.yaml
data:
  resource.customizations.health.zkensemble.io_ZKEnsemble: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready = conditions.Ready
    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "waiting for the operator to see the spec" }
    end
    local health = "Progressing"
    if conditions.Stalled.status == "True" or ready.reason == "NoQuorum" then
      health = "Degraded"
    elseif ready.reason == "Paused" or (ready.reason == "Hibernated" and ready.status == "True") then
      health = "Suspended"
    elseif ready.status == "True" then
      health = "Healthy"
    end
    return { status = health, message = ready.message }
