def page_oncall(context):
    print("Paging for", context["dag"].dag_id)
