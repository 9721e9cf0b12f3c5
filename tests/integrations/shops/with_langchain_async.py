from tests.integrations.shops import with_langchain


def converse(job):
    return with_langchain.converse(job, is_async=True)
