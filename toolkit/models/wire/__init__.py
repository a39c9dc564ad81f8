"""Conversion between messages and four providers' JSON formats. Uses no SDK and no network.

`chat`, `responses`, `anthropic` and `gemini` define the same functions:

    write_spec(spec)                 serialize a tool definition
    write_turn(message)              serialize an assistant message, with its provider data
    write_result(message)            serialize a tool result
    write_request(messages, specs)   serialize a whole conversation
    write_tool_choice(choice)        serialize "auto", "none", "required", a tool name or a dict
    read_reply(body)                 parse a response body into a Reply
    assemble_stream(events)          merge stream events into a response body
"""
