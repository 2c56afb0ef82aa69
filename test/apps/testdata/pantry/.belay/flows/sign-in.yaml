defaults: {password: secret}
steps:
  - goto: /
  - fill: {label: Household, value: "${unique}"}
  - fill: {label: Password, value: "${password}"}
  - click: {role: button, name: Sign in}
