# Lets an overlay's "images" rename the peer image, which is the value of a variable.
images:
- {kind: Deployment, path: "spec/template/spec/containers[]/env[]/value"}
