apiVersion: v2
name: owner
version: 1.0.0
