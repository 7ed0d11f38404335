# Include this in .gitlab-ci.yml, and fill in MCPPOL_SOURCE and MCPPOL_COMMIT: the git URL of your copy of mcppol, and the commit to build.
# The job joins whatever pipelines the project already has. Rules of its own would make one that holds nothing else, and could pass alone.
mcppol:
  # The image also needs whatever your stdio servers run on.
  image: golang:1.26
  variables:
    MCPPOL_SOURCE: https://git.example/tools/mcppol.git
    MCPPOL_COMMIT: COMMIT
    # The organisation's policy, such as MODULE@VERSION@sha256:DIGEST.
    MCPPOL_POLICY: ""
  rules:
    - if: $CI_PIPELINE_SOURCE != "merge_request_event"
    # Set this for a project whose other jobs run in merge request pipelines.
    - if: $MCPPOL_IN_MERGE_REQUESTS
  before_script:
    - git clone --quiet "$MCPPOL_SOURCE" /opt/mcppol
    - git -C /opt/mcppol checkout --quiet "$MCPPOL_COMMIT"
    - go install -C /opt/mcppol ./cmd/mcppol
  script:
    - |
      git fetch --quiet origin "$CI_DEFAULT_BRANCH"
      # Exit status 1 means that the lock differs, which is for its code owners to judge.
      mcppol diff --base "${CI_MERGE_REQUEST_DIFF_BASE_SHA:-FETCH_HEAD}" --output html=review.html || [ $? = 1 ]
      # A fork's config is a stranger's, and may not start anything.
      [ "${CI_MERGE_REQUEST_SOURCE_PROJECT_ID:-}" = "${CI_MERGE_REQUEST_PROJECT_ID:-}" ] && trusted=true || trusted=false
      mcppol eval --trust-config="$trusted" ${MCPPOL_POLICY:+--policy "$MCPPOL_POLICY"} --output junit=mcppol.xml --output html=mcppol.html
  artifacts:
    when: always
    expose_as: mcppol review and report
    paths: [review.html, mcppol.html]
    reports:
      junit: mcppol.xml
