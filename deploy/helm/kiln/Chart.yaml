apiVersion: v2
name: kiln
description: An offline shader precompiler and cache service
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
