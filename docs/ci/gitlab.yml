# Add to .gitlab-ci.yml, and set these variables for the group:
#   MCPPOL_SOURCE, MCPPOL_COMMIT  the git URL of your clone of mcppol, and the commit to build
#   MCPPOL_POLICY, CUE_REGISTRY   your bundle, as MODULE@VERSION@sha256:DIGEST, and its registry
mcppol:
  # The image also needs whatever your stdio servers run on.
  image: golang:1.26
  variables:
    TRUSTED: "true"
  rules:
    # A fork's config is a stranger's, and may not start anything.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID != $CI_MERGE_REQUEST_PROJECT_ID
      variables:
        TRUSTED: "false"
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" || $CI_PIPELINE_SOURCE == "schedule"
  before_script:
    - git clone --quiet "$MCPPOL_SOURCE" /opt/mcppol
    - git -C /opt/mcppol checkout --quiet "$MCPPOL_COMMIT"
    - go install -C /opt/mcppol ./cmd/mcppol
  script:
    # Exit status 1 means that the lock differs, which is for its code owners to judge.
    - |
      if [ -n "$CI_MERGE_REQUEST_DIFF_BASE_SHA" ]; then
        git fetch --quiet origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
        mcppol diff --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --output html=review.html || [ $? = 1 ]
      fi
    - |
      mcppol eval --trust-config="$TRUSTED" --policy "$MCPPOL_POLICY" \
        --output junit=mcppol.xml --output html=mcppol.html
  artifacts:
    when: always
    expose_as: mcppol review and report
    paths: [review.html, mcppol.html]
    reports:
      junit: mcppol.xml
