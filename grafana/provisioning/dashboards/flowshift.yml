apiVersion: 1
providers:
  - name: flowshift
    folder: flowshift
    type: file
    options:
      # Where grafana/dashboards is mounted or copied.
      path: /etc/flowshift/dashboards
